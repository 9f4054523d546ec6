// Forests to and from other libraries' files. It needs none of those libraries.
#pragma once

#include <gpuml/forest/model.hpp>

namespace gpuml::forest {

/// Writes an ONNX model. Its input `X` is floats, a row each. A classifier gives `label` and `probabilities`,
/// and a regressor `value`. Throws `invalid_argument` if it would pass ONNX's limit of 2 GiB.
GPUML_API void save_onnx(const model& saved, const std::string& path);

/// Writes a Treelite checkpoint of version 4. It has no place for names: its classes are numbered from 0, in
/// the order of `model::labels()`.
GPUML_API void save_treelite(const model& saved, const std::string& path);

/// Reads a Treelite checkpoint of version 4, with one target: a forest, or boosted trees. Its classes are
/// numbered from 0. Throws `parse_error` if it is damaged or of a kind that the predictor cannot run.
GPUML_API model load_treelite(const std::string& path);

}  // namespace gpuml::forest

#ifdef GPUML_DEFINES_HOST_CODE
#include <gpuml/forest/detail/exchange/onnx_writer.hpp>
#include <gpuml/forest/detail/exchange/treelite_reader.hpp>
#include <gpuml/forest/detail/exchange/treelite_writer.hpp>
#endif
