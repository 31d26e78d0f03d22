#pragma once

#include <ATen/core/Tensor.h>
#include <array>
#include <cstdint>
#include <map>
#include "nlptrain/data/packed.h"

namespace nlptrain::nn {

/// What a model reads. It is collated on the host, and holds all that the forward pass needs on the
/// device.
struct Input {
  data::PackedPtr sequences;  ///< For their offsets and dropout keys.
  at::Tensor ids;             ///< [tokens]
  at::Tensor positions;       ///< [tokens]
  at::Tensor segments;        ///< [tokens], for a model with token types.
  at::Tensor rows;            ///< The tokens whose output is wanted; undefined for all.
  data::PackedPtr pooled;     ///< Those tokens, if there is one for each sequence.

  at::Tensor owners;       ///< [tokens]: each one's sequence, if their states are averaged.
  at::Tensor decoder_ids;  ///< [tokens], for an encoder-decoder that classifies.

  /// For a model that reads spellings, in which `ids` number the batch's distinct words: the
  /// characters of those, and how many there are in the words of each length.
  at::Tensor characters;
  std::map<std::int64_t, std::int64_t> characters_by_length;

  static constexpr std::array kTensors{&Input::ids,       &Input::positions, &Input::segments,
                                       &Input::rows,      &Input::owners,    &Input::decoder_ids,
                                       &Input::characters};

  /// With the ids and positions that the sequences have.
  static Input of(data::PackedPtr sequences);

  /// Asks for the output at one position of each sequence.
  void pool(const std::vector<std::int64_t>& pooled_positions);

  /// Asks for all the outputs, for their mean over each sequence.
  void pool_by_mean();

  /// On the host: with `tokens` more copies of the first token, shared evenly among `count` more
  /// sequences, and a fixed shape that has `room` for the longest. Those are pooled if the others
  /// are.
  [[nodiscard]] Input with_filler(std::int64_t count, std::int64_t tokens, std::int64_t room) const;

  [[nodiscard]] Input to(at::Device device) const;

  /// Uploads an input of the same shape over this one, which is on a GPU.
  void overwrite(const Input& other) const;
};

}  // namespace nlptrain::nn
