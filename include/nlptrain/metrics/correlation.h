#pragma once

#include <span>

namespace nlptrain::metrics {

/// Pearson's correlation of two series of equal length. It is 0 if one is constant or they are
/// shorter than 2, and NaN if a value is not finite.
double pearson(std::span<const double> first, std::span<const double> second);

/// Spearman's correlation: that of the ranks, where ties share their mean rank. It is 0 or NaN
/// where `pearson` is.
double spearman(std::span<const double> first, std::span<const double> second);

}  // namespace nlptrain::metrics
