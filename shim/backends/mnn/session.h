/* MNN's Session interface. It costs least for each run, but needs every shape before the run starts. */
#ifndef TENON_MNN_SESSION_H
#define TENON_MNN_SESSION_H

#include "engine.h"

namespace mnn {

class SessionEngine final : public Engine {

  enum { MODE_RELEASE = 1, MODE_RESIZE_LATER = 7 };

  struct Port {
    Tensor *tensor; /* the session's, in whatever layout and padding it likes */
    std::unique_ptr<Tensor, void (*)(Tensor *)> dense; /* it is dropped when the shape changes */
    tenon_value shape = {};
    Spare spare = {};
  };

  const Blueprint blueprint;
  const Api &api;
  std::unique_ptr<void, void (*)(void *)> interpreter;
  void *session = nullptr;
  std::vector<Port> inputs, outputs;
  bool is_ready = false; /* for the inputs' current shapes */
  CachePace pace;

  int info(int code) const {
    int values[8] = {};
    api.info(interpreter.get(), session, code, values);
    return values[0];
  }

  bool keeps_cache() const {
    return !blueprint.settings.cache_file.empty() && api.set_cache && api.save_cache;
  }

  Port port_for(Tensor *tensor, const Terminal &terminal) const {
    if (!tensor)
      throw Failure{TENON_INVALID_MODEL, "MNN finds no tensor " + quoted(terminal.name) + " in it"};
    return {tensor, {nullptr, api.destroy_tensor}};
  }

  Tensor *dense_tensor(Port &port, const tenon_value &value) const {
    if (!port.dense || port.dense->data != value.data)
      port.dense.reset(api.wrap({value.dims, value.dims + value.rank}, port.tensor->type, value.data,
                                api.order(port.tensor)));

    return port.dense.get();
  }

  void open() {
    Strings kept(Blueprint::names_of(blueprint.outputs), api.has_old_strings);
    ScheduleConfig config = blueprint.settings.schedule();
    config.kept_tensors = kept.list;
    if (!(session = api.create_session(interpreter.get(), config)))
      throw Failure{TENON_UNSUPPORTED, "MNN cannot make a session of it"};
    /* MNN would carry on with the backup. */
    if (config.forward != FORWARD_CPU && info(INFO_FORWARD) != config.forward) throw device_failure();
    for (const Terminal &input : blueprint.inputs)
      inputs.push_back(input.is_read
                           ? port_for(api.input(interpreter.get(), session, input.name.c_str()), input)
                           : Port{nullptr, {nullptr, api.destroy_tensor}});
    for (const Terminal &output : blueprint.outputs)
      outputs.push_back(port_for(api.output(interpreter.get(), session, output.name.c_str()), output));
  }

  void close() {
    inputs.clear();
    outputs.clear();
    if (session) api.release_session(interpreter.get(), session);
    session = nullptr;
    is_ready = false;
  }

public:
  explicit SessionEngine(const Blueprint &given)
      : blueprint(given), api(blueprint.api),
        interpreter(api.create(blueprint.bytes.data, blueprint.bytes.size), api.destroy) {
    if (!interpreter) throw damage();
    if (!blueprint.weights_path.empty()) {
      if (!api.set_weights) throw Failure{TENON_UNSUPPORTED, "this MNN takes no separate weights"};
      api.set_weights(interpreter.get(), blueprint.weights_path.c_str(), 128);
    }
    if (keeps_cache()) api.set_cache(interpreter.get(), blueprint.settings.cache_file.c_str(), 128);
    for (int mode : {MODE_RELEASE, MODE_RESIZE_LATER}) api.set_mode(interpreter.get(), mode);
    if (api.set_hint) api.set_hint(interpreter.get(), HINT_GEOMETRY, GEOMETRY_WITHOUT_REUSE);
    open();
  }

  /* It is described once the session is prepared. */
  const Tensor &output(size_t index) const { return *outputs[index].tensor; }

  /* A session never shrinks its pool, so this makes another. On a device that would take long. */
  void trim() override {
    if (!api.release_session || blueprint.settings.forward != FORWARD_CPU) return;
    close();
    open();
  }

  void prepare(tenon_inputs given) override {
    /* A trim may have failed half-way. */
    if (outputs.size() != blueprint.outputs.size()) {
      close();
      open();
    }
    for (size_t at = 0; at < inputs.size(); at++) {
      if (!inputs[at].tensor || inputs[at].tensor->has_shape(*given[at])) continue;
      api.resize_tensor(interpreter.get(), inputs[at].tensor, dims_of(blueprint.inputs[at], *given[at]));
      inputs[at].dense.reset();
      is_ready = false;
    }
    if (is_ready) return;
    is_ready = blueprint.watch.over([&] {
      api.resize_session(interpreter.get(), session);
      return info(INFO_RESIZE_STATUS) == 0;
    });
    if (!is_ready) throw Failure{TENON_UNSUPPORTED, "MNN cannot prepare its operators"};
    if (keeps_cache() && pace.takes_chance()) api.save_cache(interpreter.get(), session, 0);
    /* A result's type or layout may have changed with its shape. */
    for (Port &port : outputs) port.shape.rank = UINT32_MAX;
  }

  void run(tenon_inputs given) override {
    /* A run overwrites the session's inputs, so all are copied every time. */
    for (Port &port : inputs)
      if (const tenon_value &value = **given++; port.tensor && value.size)
        api.copy_in(port.tensor, dense_tensor(port, value));
    if (int error = api.run(interpreter.get(), session))
      throw Failure{TENON_BACKEND_FAILED, "The run failed (error " + std::to_string(error) + ")"};
  }

  void read(size_t index, tenon_value &result, tenon_report *report) override {
    Port &port = outputs[index];
    const Terminal &output = blueprint.outputs[index];
    /* A detector's last operator shortens its result as it runs. */
    if (!port.tensor->has_shape(port.shape)) {
      port.dense.reset();
      check_type(output, port.tensor->type);
      port.shape = result_of(api.core, report, output.name, output.dtype, port.tensor->dims());
    }
    port.spare.place(result, port.shape);
    if (result.size && !api.copy_out(port.tensor, dense_tensor(port, result)))
      check(tenon_impossible_output(api.core, report, output.name.c_str()));
  }
};

} // namespace mnn

#endif
