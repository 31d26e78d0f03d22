#pragma once

#include <functional>
#include <optional>
#include <string>
#include "nlptrain/data/columns.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"

namespace nlptrain::data {

/// pandas writes an empty text as null, and may write one of digits as a number.
std::string text_of(const Json& value);

/// The list or object that a table's cell spells in JSON; any other value as it is.
Json unpacked_cell(const Json& cell);

/// What a file holds: by its name, or else by how it begins. Nothing for plain text.
std::optional<records::RecordFormat> find_format(const fs::path& path,
                                                 const records::Dialect& dialect,
                                                 const ColumnNames& known_names);

/// The first lines that have text, of a bounded length together.
std::vector<std::string> first_lines(const fs::path& path, const records::Dialect& dialect);

/// For a file that is about to be read as a text a line. An InputError if its lines have equally
/// many tabs, as a table without a header does, unless that is `allowed_tabs` or settled.
void refuse_headless_table(const fs::path& path, const records::Dialect& dialect,
                           int allowed_tabs = 0);

/// Likewise, an InputError if any columns are named to be kept.
void refuse_to_keep_from_lines(const fs::path& path, const std::optional<ColumnNames>& kept);

/// Gives `read` a file that can be read more than once, and a way to put the input's own name in
/// the place of that file's. The copy of a stream has no name on the disk, so it cannot be left
/// there.
using Renamer = std::function<std::string(const std::string&)>;
void with_regular_file(const fs::path& path,
                       const std::function<void(const fs::path&, const Renamer&)>& read);

/// Likewise for each path in turn, until `read`, which gets that path first, returns false.
void read_each_file(
    const std::vector<fs::path>& paths,
    const std::function<bool(const fs::path&, const fs::path&, const Renamer&)>& read);

/// Streams the same line of two files, with the second's "file:line", until `consume` returns
/// false. Files of unequal length are an InputError.
void read_aligned_lines(
    const fs::path& source, const fs::path& target, const std::string& encoding,
    const std::function<bool(std::string&, std::string&, const std::string& place)>& consume);

}  // namespace nlptrain::data
