// Generated sources on the fraud workload. Each is compiled as its first line says, and loaded.
#include "support/scoring_problems.hpp"

#include <gpuml/codegen/generate.hpp>
#include <gpuml/core/buffer.hpp>

#include <dlfcn.h>

namespace gpuml::bench {
namespace {

class generated_model {
 public:
  generated_model(const svm::model& model, codegen::target target) {
    const bool is_c = target == codegen::target::c;
    const std::string source = testing::build_folder() / (is_c ? "generated.c" : "generated.cu");
    codegen::save(model, source, {.target = target});
    const std::string command =
        detail::concat(is_c ? "cc -std=c99 -O2 -fPIC " : "nvcc -O2 -arch=native -Xcompiler -fPIC ",
                       testing::shell_word(source), " -shared -lm -o ", testing::shell_word(source + ".so"));
    expect(std::system(command.c_str()) == 0, command, " failed");
    library_ = dlopen((source + ".so").c_str(), RTLD_NOW);
    expect(library_ != nullptr, "the library does not load");
    call("model_open", &handle_, std::size_t{0});
  }

  generated_model(const generated_model&) = delete;
  generated_model& operator=(const generated_model&) = delete;
  ~generated_model() { reinterpret_cast<void (*)(void*)>(dlsym(library_, "model_close"))(handle_); }

  void predict(const double* rows, const shape& size, double* labels, double* decisions) const {
    call("model_predict", handle_, rows, static_cast<std::size_t>(size.rows),
         static_cast<std::size_t>(size.features), labels, decisions, static_cast<unsigned char*>(nullptr));
  }

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const char* problem =
        reinterpret_cast<const char* (*)(Arguments...)>(dlsym(library_, name))(arguments...);
    if (problem != nullptr) throw std::runtime_error{problem};
  }

  void* library_ = nullptr;
  void* handle_ = nullptr;
};

template <class Executor>
void generated(benchmark::State& state, const Executor& exec, codegen::target target, const shape& size) {
  const problem job{size};
  const generated_model model{job.model, target};
  const buffer<double> rows{exec, std::vector<double>(job.rows.values.begin(), job.rows.values.end())};
  buffer<double> labels{exec, size.rows};
  buffer<double> decisions{exec, size.rows};
  time_median(state, 9, [&] { model.predict(rows.data(), size, labels.data(), decisions.data()); });
  const std::vector<double> found = decisions.to_host();
  job.check(state, {found.begin(), found.end()});
}

const workload generated_workloads[] = {
    {"codegen/cuda/fraud",
     [](benchmark::State& state) { generated(state, make_gpu(), codegen::target::cuda, fraud); }},
    {"codegen/c/fraud",
     [](benchmark::State& state) { generated(state, cpu{}, codegen::target::c, fraud_sample); }},
};

}  // namespace
}  // namespace gpuml::bench
