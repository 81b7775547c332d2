// A small runtime for the network Dense, Relu, Dense, Softmax. The Relu is fused into the first
// Dense, the second Dense runs on a plug-in, and the Softmax takes three steps.
//
//   opline record --counters all -- ./mini_runtime ./libnpu.so
#include <opline/opline.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>

#include "backend.h"

namespace mini {
namespace {

constexpr int kRuns = 50;

Dense MakeDense(std::size_t inputs, std::size_t outputs, bool relu) {
  Dense dense{inputs, outputs, Vector(inputs * outputs), relu};
  for (std::size_t i = 0; i < dense.weights.size(); ++i) {
    dense.weights[i] = std::sin(static_cast<float>(i % 1009)) / 4;
  }
  opline_allocated(dense.weights.data(), dense.weights.size() * sizeof(float),
                   opline_name("weights"));
  return dense;
}

class Network {
 public:
  Network(Backend& host, Backend& accelerator) {
    const opline_id fc1 = opline::AddLayer(model_, 0, "hidden/fc", "Dense");
    const opline_id relu = opline::AddLayer(model_, 1, "hidden/relu", "Relu");
    const opline_id fc2 = opline::AddLayer(model_, 2, "head/fc", "Dense");
    const opline_id softmax = opline::AddLayer(model_, 3, "head/softmax", "Softmax");
    opline_add_edge(fc1, relu);
    opline_add_edge(relu, fc2);
    opline_add_edge(fc2, softmax);
    {
      const opline::PlanScope fused{fc1, relu};
      PlanDense("dense_relu", host, first_, input_, hidden_);
    }
    {
      const opline::PlanScope plan{fc2};
      PlanDense("dense", accelerator, second_, hidden_, output_);
    }
    const opline::PlanScope plan{softmax};
    PlanSoftmax(output_);
  }

  ~Network() {
    opline_released(first_.weights.data());
    opline_released(second_.weights.data());
  }

  const Vector& Run(const Vector& input, bool warmup) {
    OPLINE_RUN(model_, 0, warmup ? OPLINE_RUN_WARMUP : 0);
    input_ = input;
    opline::StepScope current;
    for (const Step& step : plan_) {
      current.Next(step.id);
      step.run();
    }
    Release(hidden_);
    Release(output_);
    return output_;
  }

  // The same, the plain way.
  Vector Reference(const Vector& input) const {
    Vector hidden(first_.outputs);
    Vector output(second_.outputs);
    for (std::size_t row = 0; row < hidden.size(); ++row) hidden[row] = first_.Row(input, row);
    for (std::size_t row = 0; row < output.size(); ++row)
      output[row] = std::exp(second_.Row(hidden, row));
    const float sum = std::accumulate(output.begin(), output.end(), 0.0F);
    for (float& value : output) value /= sum;
    return output;
  }

 private:
  struct Step {
    opline_id id;
    std::function<void()> run;
  };

  // The code that adds steps need not know which layer they are for.
  void Add(const char* name, const char* backend, uint32_t flags, std::function<void()> run) {
    plan_.push_back({opline::AddStep(model_, name, backend, {}, flags), std::move(run)});
  }

  void PlanDense(const char* name, Backend& backend, const Dense& dense, const Vector& input,
                 Vector& output) {
    Add(name, backend.name(), backend.asynchronous() ? OPLINE_STEP_LAUNCH_ONLY : 0, [&, this] {
      output.resize(dense.outputs);
      opline_allocated(output.data(), output.size() * sizeof(float), activations_);
      backend.Run(dense, input, output);
    });
    if (backend.asynchronous())
      Add("wait", backend.name(), OPLINE_STEP_WAITS, [&] { backend.Wait(); });
  }

  void PlanSoftmax(Vector& values) {
    Add("subtract_max", "host", 0, [&] {
      const float largest = *std::max_element(values.begin(), values.end());
      for (float& value : values) value -= largest;
    });
    Add("exp", "host", 0, [&] {
      for (float& value : values) value = std::exp(value);
    });
    Add("normalize", "host", 0, [&] {
      const float sum = std::accumulate(values.begin(), values.end(), 0.0F);
      for (float& value : values) value /= sum;
    });
  }

  static void Release(const Vector& activations) { opline_released(activations.data()); }

  opline_id model_ = opline_add_model("mlp", "mini_runtime", "1.0");
  opline_id activations_ = opline_name("activations");
  Dense first_ = MakeDense(256, 512, true);
  Dense second_ = MakeDense(512, 128, false);
  Vector input_, hidden_, output_;
  std::vector<Step> plan_;
};

void Register(Backend& backend) {
  const auto offer = [](opline_service* service, opline_context* context, void* self) {
    return static_cast<Backend*>(self)->OfferProfiling(service, context);
  };
  opline_register_backend(backend.name(), offer, &backend);
}

bool Classify(Backend& host, Backend& accelerator) {
  opline_annotate(opline_name("set-up"));
  Network network(host, accelerator);
  opline_annotate(opline_name("inference"));
  Vector input(256);
  bool right = true;
  for (int run = 0; run < kRuns; ++run) {
    {
      OPLINE_SCOPE("prepare input");
      for (std::size_t i = 0; i < input.size(); ++i)
        input[i] = std::cos(static_cast<float>(i * run)) / 16;
    }
    const Vector output = network.Run(input, run < 2);
    if (run % 10 != 0) continue;
    const Vector expected = network.Reference(input);
    right = right && std::equal(output.begin(), output.end(), expected.begin(),
                                [](float a, float b) { return std::abs(a - b) < 1e-4F; });
  }
  return right;
}

}  // namespace
}  // namespace mini

int main(int argc, char** argv) {
  void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  void* create = plugin != nullptr ? dlsym(plugin, "mini_create_backend") : nullptr;
  if (create == nullptr) {
    std::fputs("usage: mini_runtime PATH/TO/libnpu.so\n", stderr);
    return 2;
  }
  const std::unique_ptr<mini::Backend> pool = mini::MakePoolBackend(2);
  const std::unique_ptr<mini::Backend> npu(
      reinterpret_cast<decltype(&mini_create_backend)>(create)());
  mini::Register(*pool);
  mini::Register(*npu);
  const bool right = mini::Classify(*pool, *npu);
  opline_reset();  // Before the backends are destroyed.
  std::puts(right ? "outputs are right" : "outputs are WRONG");
  return right ? 0 : 1;
}
