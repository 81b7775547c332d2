# Hooks and runners use these three parts too.
opline_library(onnx_bytes
  SOURCES onnx/bytes/external_data.cc onnx/bytes/input_edits.cc onnx/bytes/origin.cc onnx/bytes/skeleton.cc
          onnx/bytes/ort_format.cc onnx/bytes/unique_names.cc onnx/bytes/without_weights.cc
  USES opline_base)
opline_library(tflite_reader
  SOURCES tflite/edits.cc tflite/open_shapes.cc tflite/reader.cc tflite/schema.cc tflite/signatures.cc
  USES opline_base)
opline_library(pte_reader SOURCES pte/partition.cc pte/reader.cc USES opline_base)
opline_library(models
  SOURCES etrecord/reader.cc genai/config.cc ir/facts.cc ir/reader.cc model_file.cc
          nnpackage/manifest.cc onnx/containers.cc onnx/declared_shapes.cc onnx/facts.cc
          onnx/modules.cc onnx/reader.cc onnx/shapes.cc onnx/size_values.cc onnx/type_rules.cc
          onnx/values.cc onnx/varying_shapes.cc pt2/operators.cc pt2/reader.cc pt2/schema.cc
          pt2/zip.cc tflite/facts.cc tflite/modules.cc
  USES opline_graph opline_onnx_bytes opline_pte_reader opline_tflite_reader fmt::fmt
       ${MINIZIP_LIBRARY} ${PUGIXML_LIBRARY} ZLIB::ZLIB)
