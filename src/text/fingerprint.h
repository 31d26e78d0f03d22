#pragma once

#include "vocabulary.h"

namespace nlptrain::text {

/// Checkpoints store it, so the fields that are hashed, and their order, must never change.
/// `definition.added` must be longest first, and alphabetical among equals.
std::string fingerprint_of(const Definition& definition, const Vocabulary& vocabulary);

}  // namespace nlptrain::text
