// Splits a layer's rows among threads. A token ties their work to the step that asked for it.
#include <opline/opline.hpp>

#include "backend.h"
#include "worker.h"

namespace mini {
namespace {

class PoolBackend : public Backend {
 public:
  explicit PoolBackend(std::size_t threads) : workers_(threads) {}

  const char* name() const override { return "pool"; }

  void Run(const Dense& dense, const Vector& input, Vector& output) override {
    const opline_token token = opline_current();
    for (std::size_t first = 0; first < workers_.size(); ++first) {
      workers_[first].Start([&, first] {
        OPLINE_KERNEL(token, rows_kernel_);
        for (std::size_t row = first; row < dense.outputs; row += workers_.size()) {
          output[row] = dense.Row(input, row);
        }
      });
    }
    for (Worker& worker : workers_) worker.Wait();
  }

 private:
  std::vector<Worker> workers_;
  opline_id rows_kernel_ = opline_name("dense_rows");
};

}  // namespace

std::unique_ptr<Backend> MakePoolBackend(std::size_t threads) {
  return std::make_unique<PoolBackend>(threads);
}

}  // namespace mini
