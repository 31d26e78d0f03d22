#include "budget.h"

#include <algorithm>

#include "nlptrain/core/error.h"

namespace nlptrain::text::jinja {
namespace {

thread_local Budget* current_budget = nullptr;

}  // namespace

Budget::Budget() {
  current_budget = this;
}

Budget::~Budget() {
  current_budget = nullptr;
}

void Budget::allow_for_input() {
  left_ = kBase + std::min(32 * (kBase - left_), 3 * kBase);
}

void Budget::spend(std::size_t count, std::size_t bytes_each) {
  // The parser makes values too, and the size of the source bounds those.
  if (current_budget == nullptr) return;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > current_budget->left_)
    throw InputError("it takes too much time or memory");
  current_budget->left_ -= bytes;
}

Descent::Descent(int& depth, int most) : depth_(depth) {
  require_depth(depth + 1, most);
  ++depth_;
}

void require_depth(int depth, int most) {
  if (depth > most) throw InputError("it nests more than {} deep", most);
}

}  // namespace nlptrain::text::jinja
