#include "hooks/onnxruntime/log_filter.h"

#include <map>

#include "base/strings.h"
#include "hooks/loader/lock.h"

namespace opline::ort {
namespace {

constinit thread_local LogFilter* g_filter = nullptr;

}  // namespace

// The runtime writes each message with one call.
class FilteringBuffer : public std::streambuf {
 public:
  std::streambuf* behind = nullptr;
  int users = 0;

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const std::string_view message(text, static_cast<std::size_t>(size));
    if (LogFilter::Hides(message)) return size;
    if (g_filter == nullptr || !Contains(message, " [E:onnxruntime:"))
      return behind->sputn(text, size);
    g_filter->errors_ += message;
    return size;
  }
  int_type overflow(int_type c) override {
    return c == traits_type::eof() ? traits_type::not_eof(c)
                                   : behind->sputc(traits_type::to_char_type(c));
  }
  int sync() override { return behind->pubsync(); }
};

namespace {

// They are kept, as another thread may still be writing to one that has been taken out.
struct Buffers : std::map<std::ostream*, FilteringBuffer> {};

}  // namespace

std::ostream* LogFilter::FindLog(const hooks::Library& library) {
  void* log = nullptr;
  library.ForEachImport([&](void** slot, std::string_view name) {
    if (name == "_ZSt4clog") log = *slot;
  });
  return static_cast<std::ostream*>(log);
}

bool LogFilter::Hides(std::string_view message) {
  return g_filter != nullptr &&
         (Contains(message, "Serializing optimized model with Graph Optimization level") ||
          Contains(message, "key [session.optimized_model_external_initializers"));
}

LogFilter::LogFilter(std::ostream* log) : log_(log != nullptr && log->good() ? log : nullptr) {
  g_filter = this;
  if (log_ == nullptr) return;
  const hooks::Shared<Buffers> buffers;
  FilteringBuffer& buffer = (*buffers)[log_];
  if (buffer.users++ > 0) return;
  buffer.behind = log_->rdbuf();
  log_->rdbuf(&buffer);
}

LogFilter::~LogFilter() {
  g_filter = nullptr;
  if (log_ == nullptr) return;
  const hooks::Shared<Buffers> buffers;
  FilteringBuffer& buffer = (*buffers)[log_];
  if (--buffer.users == 0 && log_->rdbuf() == &buffer) log_->rdbuf(buffer.behind);
}

void LogFilter::ReleaseErrors() {
  g_filter = nullptr;
  if (log_ != nullptr)
    log_->rdbuf()->sputn(errors_.data(), static_cast<std::streamsize>(errors_.size()));
  g_filter = this;
}

}  // namespace opline::ort
