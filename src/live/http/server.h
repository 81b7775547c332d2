#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/files.h"
#include "base/units.h"

namespace opline::live {

// Serves one page, /metrics, on the calling thread. No client can make it wait, or take more than a
// bounded part of its memory.
class HttpServer {
 public:
  using MakePage = std::function<std::shared_ptr<const std::string>()>;

  HttpServer(UniqueFd listener, const char* content_type, MakePage make_page);
  ~HttpServer();

  // Until the time has passed, or `also_fd` is readable. That must be the same in every call.
  void Serve(Nanos longest, int also_fd);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace opline::live
