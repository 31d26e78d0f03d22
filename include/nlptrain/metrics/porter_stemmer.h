#pragma once

#include <string>

namespace nlptrain::metrics {

/// The stem of a lower-case ASCII word: Porter (1980) with the departures that NLTK makes by
/// default. `rouge-score` stems that way, and Snowball's Porter stemmer gives other scores.
std::string porter_stem(std::string word);

}  // namespace nlptrain::metrics
