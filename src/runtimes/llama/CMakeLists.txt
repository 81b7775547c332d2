# The runner has the hook built in.
opline_library(llama_hook
  SOURCES hook/abi.cc hook/batches.cc hook/footprint.cc hook/graph.cc hook/llama.cc hook/model.cc hook/names.cc
          hook/partial_reads.cc hook/run.cc hook/team.cc hook/whisper_contexts.cc
          hook/whisper_names.cc hook/whisper_runs.cc
  USES opline_kit_hook)

opline_runtime(llama
  SOURCES resolve/layers.cc resolve/resolve.cc resolve/step_work.cc runtime.cc
  HOOK ggml
  TRIGGERS ggml_backend_sched_graph_compute_async
  HOOK_SOURCES hook/attach.cc
  HOOK_USES opline_llama_hook
  RUNNER_SOURCES runner/main.cc
  RUNNER_USES opline_llama_hook)
