# AddressSanitizer and UndefinedBehaviorSanitizer, with every finding fatal. The build stops below
# LibTorch, whose binaries are not instrumented and whose headers would triple the time.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
# Compiling takes far longer than the tests, and -g1 is enough for a trace's files and lines.
add_compile_options(${sanitizers} -O0 -g1)
add_link_options(${sanitizers})
# An index past the end of a span or a vector often lands in memory that is still allocated.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
