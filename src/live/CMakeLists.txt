opline_library(live
  SOURCES exposition.cc follower.cc http/address.cc http/server.cc live_runs.cc metrics.cc
          model_names.cc monitor.cc slow_run_snapshots.cc snapshot.cc
  USES opline_analysis opline_collector opline_link opline_replay)
# Beast is slow to optimize, and answers a request a second.
set_source_files_properties(http/server.cc PROPERTIES COMPILE_OPTIONS -O0)
