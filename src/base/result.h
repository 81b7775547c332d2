#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace opline {

// Whose fault an error is. The command line turns this into an exit status.
enum class Fault { kInput, kRuntime, kInterrupted };

struct Error {
  std::string what;    // What was found.
  std::string hint{};  // What to do about it.
  Fault fault = Fault::kInput;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

// The result of work that yields no value: `return {};` is success.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_.has_value(); }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace opline

#define OPLINE_TRY(expression)                                          \
  do {                                                                  \
    if (const auto& tried = (expression); !tried) return tried.error(); \
  } while (false)

// Declares `name` as a reference to the expression's value, or returns its error.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define OPLINE_LET(name, expression)                \
  auto name##_result = (expression);                \
  if (!name##_result) return name##_result.error(); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
