// As precompiled.h, for the sources that use neither LibTorch nor GoogleTest.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
