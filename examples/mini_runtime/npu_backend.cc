// A plug-in for a simulated accelerator with two cores, a clock of its own, and counters.
// It reaches opline only through the service handle.
#include <array>
#include <atomic>
#include <chrono>

#include "backend.h"
#include "worker.h"

namespace mini {
namespace {

constexpr uint32_t kCores = 2;
enum LocalId : uint32_t { kMultiplyAdds = 0, kRowsOnCore = 1, kQueuedJobs = kRowsOnCore + kCores };

class NpuBackend : public Backend {
 public:
  const char* name() const override { return "npu"; }
  bool asynchronous() const override { return true; }

  int OfferProfiling(opline_service* service, opline_context* context) override {
    service_ = service;
    device_ = service->timeline->name("npu0");
    kernel_ = service->timeline->name("matrix_vector");
    Register(kMultiplyAdds, 0, "multiply_adds", false);
    Register(kRowsOnCore, kCores, "rows", false);
    Register(kQueuedJobs, 0, "queued_jobs", true);
    context->user = this;
    context->poll = [](void* self) { static_cast<NpuBackend*>(self)->Poll(); };
    return 1;
  }

  void Run(const Dense& dense, const Vector& input, Vector& output) override {
    const opline_token token = service_->timeline->current();
    service_->timeline->sync_device(device_, DeviceTime());
    ++queued_jobs_;
    queue_.Start([&, token] {
      const int64_t begin = DeviceTime();
      for (std::size_t row = 0; row < dense.outputs; ++row) {
        output[row] = dense.Row(input, row);
        ++rows_[row % kCores];
      }
      service_->timeline->report_kernel(token, kernel_, device_, begin, DeviceTime());
      // With the token, the value lands in the layer's row.
      service_->push(service_, kMultiplyAdds, static_cast<double>(dense.weights.size()), token);
      --queued_jobs_;
    });
  }

  void Wait() override { queue_.Wait(); }

 private:
  void Register(uint32_t local_id, uint32_t cores, const char* counter, bool absolute) {
    opline_counter_info info{};
    info.size = sizeof(info);
    info.local_id = local_id;
    info.cores = cores;
    info.name = counter;
    info.category = "compute";
    info.device = "npu0";
    info.absolute = absolute ? 1 : 0;
    service_->register_counter(service_, &info);
  }

  void Poll() {
    for (uint32_t core = 0; core < kCores; ++core) {
      service_->push(service_, kRowsOnCore + core, rows_[core].exchange(0), 0);
    }
    service_->push(service_, kQueuedJobs, queued_jobs_, 0);
  }

  int64_t DeviceTime() const {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - powered_on_).count();
  }

  std::chrono::steady_clock::time_point powered_on_ = std::chrono::steady_clock::now();
  opline_service* service_ = nullptr;
  opline_id device_ = 0;
  opline_id kernel_ = 0;
  std::array<std::atomic<uint32_t>, kCores> rows_{};
  std::atomic<uint32_t> queued_jobs_ = 0;
  Worker queue_;
};

}  // namespace
}  // namespace mini

mini::Backend* mini_create_backend() { return new mini::NpuBackend(); }
