#include "post_processor.h"

namespace nlptrain::text {
namespace {

// In a template's layout, these stand for the texts among the ids of special tokens.
constexpr TokenId kFirstText = -1;
constexpr TokenId kSecondText = -2;

struct Slot {
  TokenId id = 0;
  int type = 0;
  bool operator==(const Slot&) const = default;
};
using Layout = std::vector<Slot>;

Layout layout_of(const Framing& framing, bool is_pair) {
  Layout layout;
  int type = 0;
  const auto add = [&](const TokenIds& ids) {
    for (const TokenId id : ids) layout.push_back({id, type});
  };
  add(framing.before);
  add({kFirstText});
  if (is_pair) {
    add(framing.between);
    type = framing.has_segments ? 1 : 0;
    add({kSecondText});
  }
  add(framing.after);
  return layout;
}

Layout parse_layout(const LargeJson& processor, const char* key, bool with_segments) {
  Layout layout;
  for (const LargeJson& item : processor.at(key)) {
    const bool is_text = item.contains("Sequence");
    const LargeJson& piece = item.at(is_text ? "Sequence" : "SpecialToken");
    const std::string name = piece.at("id");
    const int type = with_segments ? whole_number(piece.at("type_id")) : 0;
    if (is_text) {
      layout.push_back({name == "A" ? kFirstText : kSecondText, type});
      continue;
    }
    for (const LargeJson& id : processor.at("special_tokens").at(name).at("ids"))
      layout.push_back({whole_number(id), type});
  }
  return layout;
}

Framing parse_template(const LargeJson& processor, bool with_segments) {
  const Layout pair = parse_layout(processor, "pair", with_segments);
  Framing framing;
  TokenIds* part = &framing.before;
  for (const auto& [id, type] : pair) {
    if (id == kFirstText) {
      part = &framing.between;
    } else if (id == kSecondText) {
      part = &framing.after;
      framing.has_segments = type != 0;
    } else {
      part->push_back(id);
    }
  }
  if (pair != layout_of(framing, /*is_pair=*/true) ||
      parse_layout(processor, "single", with_segments) != layout_of(framing, /*is_pair=*/false)) {
    throw InputError(
        "post_processor: only a template that begins and ends a pair as it does one text, with "
        "token type 1 from the second text on or nowhere, is supported");
  }
  return framing;
}

Framing parse_framing(const LargeJson& processor, bool with_segments) {
  const std::string type = type_of(processor);
  if (type == "TemplateProcessing") return parse_template(processor, with_segments);
  if (type != "RobertaProcessing" && type != "BertProcessing")
    refuse_step("post_processor", processor);
  const TokenId first = whole_number(processor.at("cls").at(1));
  const TokenId separator = whole_number(processor.at("sep").at(1));
  if (type == "BertProcessing") return {{first}, {separator}, {separator}, with_segments};
  return {{first}, {separator, separator}, {separator}};
}

}  // namespace

void parse_post_processor(const LargeJson& file, bool with_segments, Definition& definition) {
  const Steps steps = steps_of(file, "post_processor", "processors");
  // The Unigram family's fingerprint has no segments where nothing frames.
  definition.framing = {.has_segments =
                            with_segments &&
                            (!steps.empty() || definition.family != Family::kSentencePiece)};
  bool is_framed = false;
  for (const LargeJson& step : steps) {
    const std::string type = type_of(step);
    if (type != "ByteLevel") {
      if (std::exchange(is_framed, true))
        throw InputError("post_processor: a second step that adds tokens is not supported");
      definition.framing = parse_framing(step, with_segments);
    }
    if ((type == "ByteLevel" || type == "RobertaProcessing") && flag(step, "trim_offsets", true)) {
      if (definition.trimming)
        throw InputError("post_processor: a second step that trims offsets is not supported");
      definition.trimming = OffsetTrimming{flag(step, "add_prefix_space", true)};
    }
  }
}

LargeJson post_processor_json(const Definition& definition) {
  const Framing& framing = definition.framing;
  // Without a tokenizer.json of its own, only RoBERTa's class trims.
  if (definition.trimming) {
    const auto named = [&](TokenId id) { return LargeJson::array({definition.tokens[id], id}); };
    return {{"type", "RobertaProcessing"},
            {"cls", named(framing.before.front())},
            {"sep", named(framing.after.front())},
            {"trim_offsets", true},
            {"add_prefix_space", definition.trimming->spares_prefix_space}};
  }
  LargeJson processor = {{"type", "TemplateProcessing"}, {"special_tokens", LargeJson::object()}};
  for (const bool is_pair : {false, true}) {
    LargeJson& items = processor[is_pair ? "pair" : "single"];
    for (const auto& [id, type] : layout_of(framing, is_pair)) {
      if (id < 0) {
        items.push_back({{"Sequence", {{"id", id == kFirstText ? "A" : "B"}, {"type_id", type}}}});
        continue;
      }
      const std::string& name = definition.tokens[id];
      items.push_back({{"SpecialToken", {{"id", name}, {"type_id", type}}}});
      processor["special_tokens"][name] = {
          {"id", name}, {"ids", LargeJson::array({id})}, {"tokens", LargeJson::array({name})}};
    }
  }
  return processor;
}

}  // namespace nlptrain::text
