# AddressSanitizer and UndefinedBehaviorSanitizer, with every finding fatal. The build stops below
# LibTorch, whose binaries are not instrumented and whose headers are slow to compile.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
# These three guard every use of a pointer, and nearly double the time to compile. ASan still
# reports a null one that is followed, and bytes are copied into wider types rather than cast.
list(APPEND sanitizers -fno-sanitize=null,alignment,vptr)
# Compiling takes far longer than the tests, and -g1 is enough for a trace's files and lines.
add_compile_options(${sanitizers} -O0 -g1)
add_link_options(${sanitizers})
if(NLPTRAIN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -O1)
endif()
# An index past the end of a span or a vector often lands in memory that is still allocated.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
