// The headers that most sources include. scripts/lint parses them once rather than once a source.
#include <ATen/core/Tensor.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
