#pragma once

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

NLPTRAIN_PORTABLE Beams beams_of(const Searches& searches, std::int64_t place) {
  return {searches.rules,
          searches.memory + searches.documents[place] * Beams::bytes(searches.rules)};
}

template <class Team>
NLPTRAIN_PORTABLE void run(const BanTokens& op, const Team& team, std::int64_t block) {
  const SearchRules& rules = op.searches.rules;
  const Beams beams = beams_of(op.searches, block / rules.beams);
  const std::int64_t beam = block % rules.beams;
  float* row = op.log_probabilities + block * op.width;
  const auto ban = [row](std::int64_t token) {
    row[token] = -std::numeric_limits<float>::infinity();
  };
  const Allowance allowed = beams.allowance(beam);
  for (std::int64_t token = team.thread(); token < op.width; token += team.threads()) {
    if (!allowed.admits(token, rules.vocabulary)) ban(token);
  }
  beams.ban_repeats(beam, ban, team.thread(), team.threads());
}

template <class Team>
NLPTRAIN_PORTABLE void run(const AdvanceBeams& op, const Team& team, std::int64_t block) {
  const std::int64_t count = op.searches.rules.beams;
  const Beams beams = beams_of(op.searches, block);
  // The host learns only some steps later that a search is done.
  const bool goes_on = !beams.progress().is_done;
  team.meet();
  if (goes_on && team.thread() == 0) {
    const std::int64_t first = block * count * op.offers.count;
    beams.advance({op.offers.log_probabilities + first, op.offers.tokens + first, op.offers.count});
  }
  team.meet();
  if (goes_on) beams.extend(team.thread(), team.threads());
  for (std::int64_t beam = team.thread(); beam < count; beam += team.threads()) {
    op.parents[block * count + beam] = block * count + beams.parent(beam);
    op.tokens[block * count + beam] = beams.last_token(beam);
  }
  if (team.thread() == 0) op.are_done[op.searches.documents[block]] = beams.progress().is_done;
}

}  // namespace nlptrain::kernels::gpu
