#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace opline {

// Where an exporter writes. After a failed write it drops the rest, and `status` says why.
class Sink {
 public:
  using Drain = std::function<Status(std::string_view bytes)>;

  explicit Sink(Drain drain) : drain_(std::move(drain)) {}
  static Sink ToString(std::string& text) {
    return Sink([&text](std::string_view bytes) {
      text += bytes;
      return Status();
    });
  }

  void Write(std::string_view bytes) {
    if (status_) status_ = drain_(bytes);
  }
  const Status& status() const { return status_; }

  // A writer gathers about so much for each call.
  static constexpr std::size_t kPieceBytes = 1 << 16;

 private:
  Drain drain_;
  Status status_;
};

}  // namespace opline
