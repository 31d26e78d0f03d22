#pragma once

#include <string>
#include <vector>

namespace nlptrain::text {

/// Joins words that were cut at every punctuation mark back into English prose:
/// `u . s . can ' t pay $ 1 , 000` reads "u.s. can't pay $1,000". The spacing is a guess, since
/// tokenising lost it. Letters and digits are never joined, so ROUGE is unaffected.
std::string readable_sentence(const std::vector<std::string>& words);

}  // namespace nlptrain::text
