opline_library(driver
  SOURCES choose_runtime.cc compare_models.cc find_library.cc generation.cc rivals.cc inputs/callable.cc
          inputs/decided_shapes.cc inputs/elements.cc inputs/formula.cc
          inputs/inputs.cc inputs/npy.cc inputs/synthetic.cc outputs.cc
          prepared_model.cc quantize.cc roof_for_run.cc run_model.cc runner_process.cc schedule.cc
          trial.cc tune.cc
  USES opline_analysis opline_collector opline_machine opline_models)
