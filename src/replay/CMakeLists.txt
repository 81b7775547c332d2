opline_library(replay
  SOURCES catalog.cc chunk_index.cc converted.cc describe.cc detail_reader.cc device_clocks.cc
          device_reader.cc device_runs.cc event_merge.cc job_reader.cc live_recording.cc origins.cc
          pools.cc recording.cc replayer.cc run_scanner.cc sample_reader.cc scheduling_reader.cc
          survey.cc
  USES opline_format opline_profile opline_text)
