// Decodes each line of ids on standard input as a target, and prints the text as a JSON string.

#include <iostream>
#include <iterator>
#include <sstream>

#include "nlptrain/text/tokenizer_files.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: nlptrain-decode TOKENIZER");
  const auto loaded = nlptrain::text::load_tokenizer(argv[1]);
  const nlptrain::text::Tokenizer& tokenizer = loaded->for_targets();
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const nlptrain::text::TokenIds ids(std::istream_iterator<nlptrain::text::TokenId>(words), {});
    std::cout << nlptrain::to_line(tokenizer.tidy(tokenizer.decode(ids))) << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
