/* Runs the shim's walkers of model files with no vendor behind them, so that any crash is ours.

   A request is a walker's name in 16 bytes, a u32 size and the file. An answer is a line: the status, how
   much the walker kept of the file, and any message. */
#include <sys/time.h>

#include <cstdarg>
#include <cstdio>

#include "../../../shim/backends/mnn/file.h"
#include "../../../shim/backends/paddle-lite/faults.h"
#include "../../../shim/backends/paddle-lite/shapes.h"
#include "../../../shim/backends/paddle/weights.h"
#undef TENON_DEFINE_MODULE
#define TENON_DEFINE_MODULE(...)
#include "../../../shim/backends/tnn/tnn.cc"

extern "C" {
tenon_status walk_tflite(const tenon_core *core, const tenon_file *file, size_t *found);
tenon_status walk_mindspore(const tenon_core *core, const tenon_file *file, size_t *found);
tenon_status walk_rknn(const tenon_core *core, const tenon_file *file, size_t *found);
bool is_whole_zip(const tenon_file *file);
}

/* Of processor time, after which a walker counts as hung and the process ends. */
static const itimerval patience = {{0, 0}, {60, 0}};
static char message[512];

static tenon_status fail(tenon_report *, tenon_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return status;
}

/* The inputs have their declared shapes, with 4 for an open size. That the program cannot take them is no
   fault. */
static size_t walk_paddle_lite(const LiteFile &file) {
  size_t found = 0;
  for (auto &[variable, entry] : file.variables) found += variable.size() + entry.dims.size();
  std::vector<Dims> shapes;
  for (const std::string &name : file.inputs) {
    auto declared = file.variables.find(name);
    Dims &dims = shapes.emplace_back(declared == file.variables.end() ? Dims{} : declared->second.dims);
    std::replace(dims.begin(), dims.end(), -1, 4);
  }
  try {
    file.each_operator([](const LiteOperator &op, bool) { fault_of(op); });
    check_no_lod_is_needed(file);
    LiteShapes(file, shapes, true);
  } catch (const Failure &failure) {
    if (failure.status != TENON_INVALID_ARGUMENT && failure.status != TENON_UNSUPPORTED) throw;
  }
  return found;
}

static tenon_status walk(const std::string &name, const tenon_file &file, size_t *found) {
  tenon_core core = {};
  core.fail = fail;
  core.add_metadata = [](tenon_report *, bool, const char *, const char *) {};
  if (name == "tflite") return walk_tflite(&core, &file, found);
  if (name == "mindspore") return walk_mindspore(&core, &file, found);
  if (name == "rknn") return walk_rknn(&core, &file, found);
  if (name == "mnn")
    for (auto &[input, dims] : MnnFile(file).input_shapes) *found += input.size() + dims.size();
  else if (name == "paddle-lite")
    *found = walk_paddle_lite(LiteFile(file.data, file.size));
  else if (name == "paddle")
    PaddleWeights(file).check();
  else if (name == "tnn" ? !ends_with_whole_array({static_cast<char *>(file.data), file.size})
                         : !is_whole_zip(&file))
    return fail(nullptr, TENON_INVALID_MODEL, "the file is not whole");
  return TENON_OK;
}

int main() {
  char name[16];
  for (uint32_t size; fread(name, sizeof name, 1, stdin) && fread(&size, sizeof size, 1, stdin);) {
    std::unique_ptr<char[]> bytes(new char[size]);
    if (fread(bytes.get(), 1, size, stdin) != size) return 1;
    setitimer(ITIMER_VIRTUAL, &patience, nullptr);
    size_t found = 0;
    tenon_status status;
    try {
      status = walk(name, file_of(bytes.get(), size), &found);
    } catch (const Failure &failure) {
      status = fail(nullptr, failure.status, "%s", failure.message.c_str());
    }
    printf("%d %zu %s\n", status, found, status ? message : "");
    fflush(stdout);
  }
}
