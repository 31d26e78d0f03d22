// A libcuda.so.1 that only says its version.

// NOLINTNEXTLINE(readability-identifier-naming): CUDA's name.
extern "C" int cuDriverGetVersion(int* version) {
  *version = 11080;
  return 0;
}
