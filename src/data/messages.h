#pragma once

#include <string>

#include "nlptrain/text/conversation.h"

/// From the ways in which data sets spell a message, to that of `text::Conversation`.
namespace nlptrain::data {

/// `cell` is a text or a number.
void append_turn(const std::string& role, const Json& cell, text::Conversation& conversation);

/// `cell` is a list of messages, or its JSON text.
void append_messages(const Json& cell, text::Conversation& conversation);

/// `cell` is a list of tools, or its JSON text. Null if it has none.
Json tools_in(const Json& cell);

/// The list that a table's cell spells, or the cell itself if it is no text. Blank is null.
Json parsed_cell(const Json& cell, const std::string& name);

/// A text, a number, or a list of parts that are all text.
std::string words_in(const Json& cell);

}  // namespace nlptrain::data
