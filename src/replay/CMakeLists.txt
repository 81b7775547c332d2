opline_library(replay
  SOURCES catalog.cc detail_reader.cc device_reader.cc recording.cc job_reader.cc origins.cc
  USES opline_format opline_profile opline_text)
