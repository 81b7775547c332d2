#pragma once

#include <opline/opline.h>

#include <memory>
#include <vector>

namespace mini {

using Vector = std::vector<float>;

struct Dense {
  std::size_t inputs;
  std::size_t outputs;
  Vector weights;
  bool relu = false;

  float Row(const Vector& input, std::size_t row) const {
    float sum = 0;
    for (std::size_t i = 0; i < inputs; ++i) sum += weights[row * inputs + i] * input[i];
    return relu && sum < 0 ? 0 : sum;
  }
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual const char* name() const = 0;
  // If so, Run only queues the work, and the output is ready after Wait.
  virtual bool asynchronous() const { return false; }
  virtual void Run(const Dense& dense, const Vector& input, Vector& output) = 0;
  virtual void Wait() {}
  // A backend without counters keeps this, and is skipped.
  virtual int OfferProfiling(opline_service* /*service*/, opline_context* /*context*/) { return 0; }
};

std::unique_ptr<Backend> MakePoolBackend(std::size_t threads);

}  // namespace mini

// What a plug-in exports.
extern "C" __attribute__((visibility("default"))) mini::Backend* mini_create_backend();
