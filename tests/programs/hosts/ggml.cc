//   ggml SCENARIO
//
// Uses ggml's scheduler without llama.cpp.
#include <ggml-backend.h>
#include <ggml.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string_view>
#include <thread>

extern "C" void ggml_critical_section_start();
extern "C" void ggml_critical_section_end();

namespace {

void Compute(ggml_backend_sched_eval_callback callback, const std::atomic<bool>& done = true) {
  ggml_backend_t backend = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr);
  const auto set_threads =
      reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
          ggml_backend_reg_by_name("CPU"), "ggml_backend_set_n_threads"));
  set_threads(backend, 1);  // OpenMP's threads do not survive a fork.
  ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, nullptr, 1, 64, false, false);
  if (callback != nullptr) ggml_backend_sched_set_eval_callback(scheduler, callback, nullptr);
  ggml_context* context = ggml_init({1 << 18, nullptr, true});
  ggml_cgraph* graph = ggml_new_graph_custom(context, 16, false);
  ggml_build_forward_expand(graph, ggml_sqr(context, ggml_arange(context, 0, 64, 1)));
  do ggml_backend_sched_graph_compute(scheduler, graph);
  while (!done);
  ggml_free(context);
  ggml_backend_sched_free(scheduler);
  ggml_backend_free(backend);
}

// Later schedulers get the addresses of earlier ones, but have no callback.
void CountCallbacks() {
  static int calls = 0;
  for (int round = 0; round < 20; ++round) {
    Compute([](ggml_tensor*, bool, void*) { return ++calls > 0; });
    Compute(nullptr);
  }
  std::printf("%d\n", calls);
}

void ForkWhileComputing() {
  Compute(nullptr);
  std::atomic<bool> done = false;
  std::thread other([&] { Compute(nullptr, done); });
  int finished = 0;
  for (int round = 0; round < 50; ++round) {
    // ggml takes this lock for every graph, and a child would inherit it locked.
    ggml_critical_section_start();
    const pid_t child = fork();
    ggml_critical_section_end();
    if (child == 0) {
      alarm(60);
      Compute(nullptr);
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) break;
    ++finished;
  }
  done = true;
  other.join();
  std::printf("%d\n", finished);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  ggml_backend_load_all();
  std::string_view(argv[1]) == "fork" ? ForkWhileComputing() : CountCallbacks();
}
