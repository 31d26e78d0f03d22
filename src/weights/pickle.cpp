#include "nlptrain/weights/pickle.h"

#include <map>

#include "file_window.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::weights {
namespace {

using Kind = PickleValue::Kind;

// These bound the memory that a damaged file can claim. A tensor takes about 30 steps.
constexpr std::uint64_t kMaxSteps = 2'000'000;
constexpr std::uint64_t kMaxTextBytes = 1U << 16U;
constexpr std::string_view kOrderedDict = "collections.OrderedDict";

// Named as in Python's pickletools.
enum class Opcode : std::uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

class Machine {
 public:
  Machine(const InputFile& file, std::uint64_t begin, std::uint64_t limit,
          const std::set<std::string>& allowed, std::deque<PickleValue>& values)
      : name_(file.name()),
        window_(file, limit),
        position_(begin),
        allowed_(allowed),
        values_(values) {}

  const PickleValue& run() {
    while (step(static_cast<Opcode>(read_unsigned(1)))) count_step();
    require(stack_.size() == 1 && marks_.empty(), "it does not end with one value");
    return top();
  }

  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  using Items = std::vector<const PickleValue*>;

  // False at the end of the pickle.
  bool step(Opcode opcode) {
    switch (opcode) {
      case Opcode::kStop:
        return false;
      case Opcode::kProto:
        require(read_unsigned(1) <= 5, "its protocol is unknown");
        break;
      case Opcode::kFrame:
        read_unsigned(8);
        break;
      case Opcode::kMark:
        marks_.push_back(stack_.size());
        break;

      case Opcode::kNone:
        push(Kind::kNone);
        break;
      case Opcode::kNewFalse:
        push_integer(0);
        break;
      case Opcode::kNewTrue:
        push_integer(1);
        break;
      case Opcode::kBinInt1:
        push_integer(read_unsigned(1));
        break;
      case Opcode::kBinInt2:
        push_integer(read_unsigned(2));
        break;
      case Opcode::kBinInt:
        push_signed(4);
        break;
      case Opcode::kLong1:
        push_signed(read_unsigned(1));
        break;
      case Opcode::kBinFloat:
        push(Kind::kRawNumber).text = read_text(8);
        break;
      case Opcode::kShortBinBytes:
      case Opcode::kShortBinString:
      case Opcode::kShortBinUnicode:
        push(Kind::kText).text = read_text(read_unsigned(1));
        break;
      case Opcode::kBinBytes:
      case Opcode::kBinString:
      case Opcode::kBinUnicode:
        push(Kind::kText).text = read_text(read_unsigned(4));
        break;

      case Opcode::kEmptyTuple:
        push(Kind::kTuple);
        break;
      case Opcode::kTuple1:
        push(Kind::kTuple, pop(1));
        break;
      case Opcode::kTuple2:
        push(Kind::kTuple, pop(2));
        break;
      case Opcode::kTuple3:
        push(Kind::kTuple, pop(3));
        break;
      case Opcode::kTuple:
        push(Kind::kTuple, pop_to_mark());
        break;
      case Opcode::kEmptyList:
        push(Kind::kList);
        break;
      case Opcode::kAppend:
        extend(Kind::kList, pop(1));
        break;
      case Opcode::kAppends:
        extend(Kind::kList, pop_to_mark());
        break;
      case Opcode::kEmptyDict:
        push(Kind::kDict);
        break;
      case Opcode::kSetItem:
        extend(Kind::kDict, pop(2));
        break;
      case Opcode::kSetItems:
        extend(Kind::kDict, pop_to_mark());
        break;

      case Opcode::kBinPut:
        remember(read_unsigned(1));
        break;
      case Opcode::kLongBinPut:
        remember(read_unsigned(4));
        break;
      case Opcode::kMemoize:
        remember(memo_.size());
        break;
      case Opcode::kBinGet:
        recall(read_unsigned(1));
        break;
      case Opcode::kLongBinGet:
        recall(read_unsigned(4));
        break;

      case Opcode::kGlobal:
        global_from_lines();
        break;
      case Opcode::kStackGlobal:
        global_from_stack();
        break;
      case Opcode::kReduce:
        describe_call();
        break;
      case Opcode::kBuild:
        drop_attributes();
        break;
      case Opcode::kBinPersId:
        push(Kind::kPersistent, pop(1));
        break;
      default:
        fail(fmt::format("the instruction {:#04x} is not supported", fmt::underlying(opcode)));
    }
    return true;
  }

  [[noreturn]] void fail(std::string_view fault) const {
    throw InputError("{}: cannot read the pickle at byte {}: {}", name_, position_, fault);
  }

  void require(bool condition, std::string_view fault) const {
    if (!condition) fail(fault);
  }

  void count_step() { require(++steps_ <= kMaxSteps, "it is too long"); }

  std::span<const std::byte> read(std::uint64_t count) {
    const auto bytes = window_.at(position_, count);
    position_ += count;
    return bytes;
  }

  std::uint64_t read_unsigned(std::uint64_t count) {
    const auto bytes = read(count);
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < count; ++i)
      number |= std::to_integer<std::uint64_t>(bytes[i]) << 8 * i;
    return number;
  }

  std::string read_text(std::uint64_t count) {
    require(count <= kMaxTextBytes, "a string is too long");
    return {reinterpret_cast<const char*>(read(count).data()), count};
  }

  std::string read_line() {
    std::string line;
    do {
      require(line.size() < kMaxTextBytes, "a name is too long");
      line += read_text(1);
    } while (line.back() != '\n');
    line.pop_back();
    return line;
  }

  PickleValue& push(Kind kind, Items items = {}) {
    stack_.push_back(&values_.emplace_back(PickleValue{.kind = kind, .items = std::move(items)}));
    return *stack_.back();
  }

  void push_integer(std::uint64_t bits) {
    push(Kind::kInteger).integer = static_cast<std::int64_t>(bits);
  }

  void push_signed(std::uint64_t bytes) {
    if (bytes > 8) {
      push(Kind::kRawNumber).text = read_text(bytes);
      return;
    }
    const std::uint64_t sign = bytes == 0 ? 0 : std::uint64_t{1} << (8 * bytes - 1);
    push_integer((read_unsigned(bytes) ^ sign) - sign);
  }

  // Values below the last mark are out of reach.
  void require_values(std::size_t count) const {
    require(stack_.size() - (marks_.empty() ? 0 : marks_.back()) >= count, "a value is missing");
  }

  PickleValue& top() {
    require_values(1);
    return *stack_.back();
  }

  Items pop(std::size_t count) {
    require_values(count);
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    require(!marks_.empty(), "a mark is missing");
    Items items = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void extend(Kind kind, const Items& items) {
    PickleValue& container = top();
    require(container.kind == kind, "items are added to the wrong kind of value");
    require(kind != Kind::kDict || items.size() % 2 == 0, "a key has no value");
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void remember(std::uint64_t index) { memo_[index] = &top(); }

  void recall(std::uint64_t index) {
    const auto found = memo_.find(index);
    require(found != memo_.end(), "it refers to a value that was never stored");
    stack_.push_back(found->second);
  }

  void push_global(const std::string& module, const std::string& name) {
    const std::string global = module + '.' + name;
    if (global != kOrderedDict && !allowed_.contains(global)) {
      throw InputError(
          "{}: refused, because its pickle names {:?}; only tensors in plain containers are read",
          name_, utf8_prefix(global, 200));
    }
    push(Kind::kGlobal).text = global;
  }

  void global_from_lines() {
    const std::string module = read_line();
    push_global(module, read_line());
  }

  void global_from_stack() {
    const Items parts = pop(2);
    require(parts[0]->kind == Kind::kText && parts[1]->kind == Kind::kText, "a name is not text");
    push_global(parts[0]->text, parts[1]->text);
  }

  void describe_call() {
    const Items call = pop(2);
    const PickleValue& function = *call[0];
    const PickleValue& arguments = *call[1];
    require(function.kind == Kind::kGlobal && arguments.kind == Kind::kTuple,
            "a call is malformed");
    if (function.text == kOrderedDict) {
      push_ordered_dict(arguments.items);
    } else {
      push(Kind::kCall, {&arguments}).text = function.text;
    }
  }

  // Python 3 sets the items afterwards. Python 2 passes them as a list of pairs.
  void push_ordered_dict(const Items& arguments) {
    push(Kind::kDict);
    if (arguments.empty()) return;
    require(arguments.size() == 1 && arguments[0]->kind == Kind::kList,
            "an OrderedDict is malformed");
    for (const PickleValue* pair : arguments[0]->items) {
      count_step();
      require(pair->items.size() == 2, "an OrderedDict is malformed");
      extend(Kind::kDict, pair->items);
    }
  }

  // The state of any other object could change what it means.
  void drop_attributes() {
    pop(1);
    require(top().kind == Kind::kDict, "it sets the state of an object");
  }

  const std::string& name_;
  FileWindow window_;
  std::uint64_t position_;
  const std::set<std::string>& allowed_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, PickleValue*> memo_;
  std::uint64_t steps_ = 0;
};

}  // namespace

Pickle::Pickle(const InputFile& file, std::uint64_t begin, std::uint64_t limit,
               const std::set<std::string>& allowed) {
  Machine machine(file, begin, limit, allowed, values_);
  root_ = &machine.run();
  end_ = machine.position();
}

}  // namespace nlptrain::weights
