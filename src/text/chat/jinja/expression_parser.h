#pragma once

#include <string_view>
#include <vector>

#include "lexer.h"
#include "syntax.h"

namespace nlptrain::text::jinja {

/// Reads expressions from a template's lexemes. The parser of statements builds on it.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view source) : lexemes_(lex(source)) {}

  [[nodiscard]] int line() const { return peek().line; }

 protected:
  static constexpr int kMostNesting = 100;

  [[nodiscard]] const Lexeme& peek(std::size_t ahead = 0) const;
  const Lexeme& next();
  /// Whether a name or a sign comes next, or `ahead` later.
  [[nodiscard]] bool sees(std::string_view word, std::size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  std::string expect_name();
  [[noreturn]] void refuse_next(std::string_view wanted) const;

  template <class... Children>
  [[nodiscard]] Node node(Syntax kind, std::string_view name, Children... children) const {
    Node made{.kind = kind, .name = std::string(name), .line = line()};
    (adopt(made, std::move(children)), ...);
    return made;
  }
  [[nodiscard]] Node literal(Value value) const;
  static void adopt(Node& parent, Node child);

  Node expression();
  /// An expression, or several with commas between.
  Node expressions();
  /// An expression that an `if` does not continue.
  Node disjunction();
  /// The filter whose name comes next.
  Node filter_of(Node value);

  int nesting_ = 0;

 private:
  Node conjunction();
  Node negation();
  Node comparison();
  Node arithmetic(std::size_t level);
  Node signed_operand();
  Node with_filters(Node value);
  Node with_postfixes(Node value);
  Node primary();
  Node bracketed();
  Node number();
  Node subscript_of(Node owner);
  Node test_of(Node value);
  Node with_arguments(Node call);

  std::vector<Lexeme> lexemes_;
  std::size_t position_ = 0;
};

}  // namespace nlptrain::text::jinja
