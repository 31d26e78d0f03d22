#include "expression_parser.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "budget.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text::jinja {

const Lexeme& ExpressionParser::peek(std::size_t ahead) const {
  return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& ExpressionParser::next() {
  const Lexeme& current = peek();
  ++position_;
  return current;
}

bool ExpressionParser::sees(std::string_view word, std::size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.kind == Lexeme::Kind::kName || lexeme.kind == Lexeme::Kind::kSign) &&
         lexeme.text == word;
}

bool ExpressionParser::accept(std::string_view word) {
  if (!sees(word)) return false;
  next();
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) refuse_next(word);
}

std::string ExpressionParser::expect_name() {
  if (peek().kind != Lexeme::Kind::kName) refuse_next("a name");
  return next().text;
}

void ExpressionParser::refuse_next(std::string_view wanted) const {
  throw InputError(
      "expected {}, got {}", wanted,
      peek().kind == Lexeme::Kind::kEnd ? "the end" : to_line(utf8_prefix(peek().text, 40)));
}

Node ExpressionParser::literal(Value value) const {
  return {.literal = std::move(value), .line = line()};
}

// A chain of operators is parsed by a loop, but evaluated and freed by recursion.
void ExpressionParser::adopt(Node& parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  require_depth(parent.height, 3 * kMostNesting);
  parent.children.push_back(std::move(child));
}

Node ExpressionParser::expression() {
  const Descent descent(nesting_, kMostNesting);
  Node value = disjunction();
  while (accept("if")) {
    Node condition = disjunction();
    Node other = accept("else") ? expression() : literal({});
    value =
        node(Syntax::kConditional, "", std::move(condition), std::move(value), std::move(other));
  }
  return value;
}

Node ExpressionParser::expressions() {
  Node first = expression();
  if (!sees(",")) return first;
  Node tuple = node(Syntax::kTuple, "", std::move(first));
  while (accept(",") && !sees(")") && !sees("%}") && !sees("}}")) adopt(tuple, expression());
  return tuple;
}

Node ExpressionParser::disjunction() {
  Node value = conjunction();
  while (accept("or")) value = node(Syntax::kOr, "", std::move(value), conjunction());
  return value;
}

Node ExpressionParser::conjunction() {
  Node value = negation();
  while (accept("and")) value = node(Syntax::kAnd, "", std::move(value), negation());
  return value;
}

Node ExpressionParser::negation() {
  if (!accept("not")) return comparison();
  const Descent descent(nesting_, kMostNesting);
  return node(Syntax::kNot, "", negation());
}

// Each operand after the first is in a kKeyword, whose name is the sign before it.
Node ExpressionParser::comparison() {
  constexpr std::array kSigns{"==", "!=", "<", "<=", ">", ">=", "in"};
  Node chain = node(Syntax::kComparison, "", arithmetic(0));
  while (std::ranges::any_of(kSigns, [&](const char* sign) { return sees(sign); }) ||
         (sees("not") && sees("in", 1))) {
    std::string sign = next().text;
    if (sign == "not") sign += " " + next().text;
    adopt(chain, node(Syntax::kKeyword, sign, arithmetic(0)));
  }
  if (chain.children.size() > 1) return chain;
  return std::move(chain.children.front());
}

Node ExpressionParser::arithmetic(std::size_t level) {
  static const std::vector<std::vector<std::string_view>> kLevels{
      {"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}};
  if (level == kLevels.size()) return with_filters(signed_operand());
  Node value = arithmetic(level + 1);
  while (std::ranges::any_of(kLevels[level], [&](std::string_view sign) { return sees(sign); })) {
    const std::string sign = next().text;
    value = node(Syntax::kArithmetic, sign, std::move(value), arithmetic(level + 1));
  }
  return value;
}

Node ExpressionParser::signed_operand() {
  if (!sees("-") && !sees("+")) return with_postfixes(primary());
  const Descent descent(nesting_, kMostNesting);
  const std::string sign = next().text;
  return node(Syntax::kArithmetic, sign, literal(std::int64_t{0}), signed_operand());
}

Node ExpressionParser::with_filters(Node value) {
  while (sees("|") || sees("is"))
    value = next().text == "|" ? filter_of(std::move(value)) : test_of(std::move(value));
  return value;
}

Node ExpressionParser::filter_of(Node value) {
  Node filter = node(Syntax::kFilter, expect_name(), std::move(value));
  if (accept("(")) return with_arguments(std::move(filter));
  return filter;
}

Node ExpressionParser::test_of(Node value) {
  const bool is_negated = accept("not");
  Node test = node(Syntax::kTest, expect_name(), std::move(value));
  const bool sees_operand = peek().kind != Lexeme::Kind::kSign || sees("[") || sees("{");
  if (accept("(")) {
    test = with_arguments(std::move(test));
  } else if (sees_operand && !sees("else") && !sees("or") && !sees("and")) {
    adopt(test, with_postfixes(primary()));
  }
  if (is_negated) return node(Syntax::kNot, "", std::move(test));
  return test;
}

Node ExpressionParser::with_arguments(Node call) {
  while (!accept(")")) {
    if (sees("*") || sees("**")) throw InputError("unpacking arguments is not supported");
    if (sees("=", 1)) {
      const std::string name = expect_name();
      next();
      adopt(call, node(Syntax::kKeyword, name, expression()));
    } else {
      adopt(call, expression());
    }
    if (!sees(")")) expect(",");
  }
  return call;
}

Node ExpressionParser::with_postfixes(Node value) {
  while (sees("(") || sees("[") || sees(".")) {
    const std::string sign = next().text;
    if (sign == "(") {
      value = with_arguments(node(Syntax::kCall, "", std::move(value)));
    } else if (sign == "[") {
      value = subscript_of(std::move(value));
    } else if (peek().kind == Lexeme::Kind::kNumber) {
      value = node(Syntax::kItem, "", std::move(value), number());
    } else {
      value = node(Syntax::kAttribute, expect_name(), std::move(value));
    }
  }
  return value;
}

Node ExpressionParser::subscript_of(Node owner) {
  Node subscript =
      node(Syntax::kItem, "", std::move(owner), sees(":") ? literal(nullptr) : expression());
  if (sees(":")) {
    subscript.kind = Syntax::kSlice;
    while (subscript.children.size() < 4)
      adopt(subscript, accept(":") && !sees(":") && !sees("]") ? expression() : literal(nullptr));
  }
  expect("]");
  return subscript;
}

Node ExpressionParser::number() {
  const std::string_view text = next().text;
  const auto read = [&](auto value) {
    if (std::from_chars(text.begin(), text.end(), value).ec != std::errc())
      throw InputError("the number {} is out of range", utf8_prefix(text, 40));
    return literal(value);
  };
  return std::ranges::all_of(text, is_ascii_digit) ? read(std::int64_t{0}) : read(0.0);
}

Node ExpressionParser::primary() {
  if (peek().kind == Lexeme::Kind::kNumber) return number();
  if (peek().kind == Lexeme::Kind::kString) {
    std::string text;
    while (peek().kind == Lexeme::Kind::kString) text += next().text;
    return literal(text);
  }
  if (peek().kind != Lexeme::Kind::kName) return bracketed();
  if (accept("true") || accept("True")) return literal(true);
  if (accept("false") || accept("False")) return literal(false);
  if (accept("none") || accept("None")) return literal(nullptr);
  return node(Syntax::kName, next().text);
}

Node ExpressionParser::bracketed() {
  if (accept("(")) {
    Node inner = sees(")") ? node(Syntax::kTuple, "") : expressions();
    expect(")");
    return inner;
  }
  if (!sees("[") && !sees("{")) refuse_next("an expression");
  const bool is_dict = next().text == "{";
  const std::string_view closing = is_dict ? "}" : "]";
  Node collection = node(is_dict ? Syntax::kDict : Syntax::kList, "");
  while (!accept(closing)) {
    adopt(collection, expression());
    if (is_dict) {
      expect(":");
      adopt(collection, expression());
    }
    if (!sees(closing)) expect(",");
  }
  return collection;
}

}  // namespace nlptrain::text::jinja
