/* These helpers make a backend of two classes in C++, and let no exception leave it. Where the vendor's
   interface is C++ too, a Library finds its functions by their mangled names; a method takes its object
   first. */
#ifndef TENON_MODULE_H
#define TENON_MODULE_H

#include <exception>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "support.h"

namespace tenon {

struct Failure {
  tenon_status status;
  std::string message;
};

/* This throws for a helper that has already left its message in the report. */
inline void check(tenon_status status) {
  if (status) throw status;
}

inline std::string quoted(const std::string &name) { return '"' + name + '"'; }

/* A member initialised with `need` or `find` gets the vendor's function, as the member's own type. */
class Library {
  struct Symbol {
    void *address;
    template <class Function> operator Function *() const { return reinterpret_cast<Function *>(address); }
  };

public:
  const tenon_core *const core;
  void *const handle;
  const char *const title;

  Symbol find(const std::string &name, const std::string &otherwise = "") const {
    void *address = core->symbol(handle, name.c_str());
    return {address || otherwise.empty() ? address : core->symbol(handle, otherwise.c_str())};
  }

  Symbol need(const std::string &name, const std::string &otherwise = "") const {
    if (Symbol symbol = find(name, otherwise); symbol.address) return symbol;
    throw Failure{TENON_BACKEND_NOT_FOUND,
                  std::string("it is not a build of ") + title + " that Tenon knows: it exports no " + name};
  }
};

template <class Dims> tenon_value value_of(const Dims &dims) {
  tenon_value value = {};
  value.rank = static_cast<uint32_t>(dims.size());
  for (size_t axis = 0; axis < dims.size() && axis < TENON_MAX_RANK; axis++) value.dims[axis] = dims[axis];
  return value;
}

inline tenon_file file_of(const void *data, size_t size) {
  return {sizeof(tenon_file), "", nullptr, const_cast<void *>(data), size};
}

template <class Dims> tenon_port port_of(const std::string &name, tenon_dtype dtype, const Dims &dims) {
  tenon_port port = {};
  port.name = name.c_str();
  port.dtype = dtype;
  port.rank = static_cast<int32_t>(dims.size());
  memcpy(port.dims, value_of(dims).dims, sizeof port.dims);
  return port;
}

inline std::vector<int> int_dims(const tenon_core *core, tenon_report *report, const std::string &name,
                                 const tenon_value &input) {
  std::vector<int> dims(input.rank);
  check(tenon_narrow_dims(core, report, name.c_str(), &input, dims.data()));
  return dims;
}

/* This makes an output's shape and size from what the vendor says. */
template <class Dims>
tenon_value result_of(const tenon_core *core, tenon_report *report, const std::string &name,
                      tenon_dtype dtype, const Dims &dims) {
  tenon_value result = value_of(dims);
  if (dtype == TENON_DTYPE_COUNT || !tenon_measure_value(&result, core->dtype_size(dtype)))
    check(tenon_impossible_output(core, report, name.c_str()));
  return result;
}

class Spare {
  tenon_spare memory = {};

public:
  Spare() = default;
  Spare(Spare &&other) noexcept { std::swap(memory, other.memory); }
  ~Spare() { release(); }

  void release() { tenon_free_spare(&memory); }

  void place(tenon_value &output, const tenon_value &wanted) {
    if (!tenon_reserve_output(&output, &wanted, &memory)) throw std::bad_alloc();
  }
};

template <class Model, class = void> constexpr bool has_state = false;
template <class Model> constexpr bool has_state<Model, std::void_t<decltype(&Model::reset_state)>> = true;

template <class Model, class = void> constexpr bool can_trim = false;
template <class Model> constexpr bool can_trim<Model, std::void_t<decltype(&Model::trim)>> = true;

template <class Model, class = void> constexpr uint32_t own_flags = 0;
template <class Model>
constexpr uint32_t own_flags<Model, std::void_t<decltype(Model::FLAGS)>> = Model::FLAGS;

/* This makes the table. A Runtime derives from Library, and has TITLE and `probe`. A Model is made from a
   Runtime, and has `load`, `run` and, if it can hold state, `reset_state`. It may have `trim`, and further
   FLAGS. */
template <class Runtime, class Model> class Module {
  static inline const tenon_core *core;

  template <class Action>
  static tenon_status guard(tenon_report *report, tenon_status usual, Action action) noexcept {
    try {
      action();
      return TENON_OK;
    } catch (tenon_status status) {
      return status;
    } catch (const Failure &failure) {
      return core->fail(report, failure.status, "%s", failure.message.c_str());
    } catch (const std::bad_alloc &) {
      return tenon_out_of_memory(core, report);
    } catch (const std::exception &error) {
      return core->fail(report, usual, "%s", error.what());
    } catch (...) {
      return core->fail(report, usual, "%s threw something that is not an exception", Runtime::TITLE);
    }
  }

public:
  static const tenon_backend *table(const char *name) {
    static const tenon_backend backend = [name] {
      tenon_backend made = {};
      made.abi = TENON_BACKEND_ABI;
      made.struct_size = sizeof made;
      made.name = name;
      /* Vendors in C++ tend to fill unlocked global tables as they first load. */
      made.flags = TENON_LOADS_IN_TURN | own_flags<Model>;
      made.open = [](const tenon_core *given_core, void *library, void **runtime, tenon_report *report) {
        if (!core) core = given_core;
        return guard(report, TENON_BACKEND_NOT_FOUND,
                     [&] { *runtime = new Runtime{{core, library, Runtime::TITLE}}; });
      };
      made.probe = [](void *runtime, tenon_report *report) {
        return guard(report, TENON_BACKEND_FAILED,
                     [&] { static_cast<const Runtime *>(runtime)->probe(report); });
      };
      made.create = [](void *runtime, void **model, tenon_report *report) {
        return guard(report, TENON_BACKEND_FAILED,
                     [&] { *model = new Model(*static_cast<const Runtime *>(runtime)); });
      };
      made.load = [](void *model, const tenon_request *request, tenon_report *report) {
        return guard(report, TENON_INVALID_MODEL,
                     [&] { static_cast<Model *>(model)->load(request, report); });
      };
      made.run = [](void *model, uint32_t, tenon_inputs inputs, tenon_outputs outputs, tenon_report *report) {
        return guard(report, TENON_BACKEND_FAILED,
                     [&] { static_cast<Model *>(model)->run(inputs, outputs, report); });
      };
      if constexpr (has_state<Model>)
        made.control = [](void *model, const tenon_request *request, tenon_report *report) {
          return guard(report, TENON_BACKEND_FAILED, [&] {
            if (tenon_option_text(request, TENON_RESET_STATE)) static_cast<Model *>(model)->reset_state();
          });
        };
      if constexpr (can_trim<Model>)
        made.trim = [](void *model) {
          try {
            return static_cast<Model *>(model)->trim();
          } catch (...) {
            return true;
          }
        };
      made.destroy = [](void *model, tenon_report *) {
        delete static_cast<Model *>(model);
        return TENON_OK;
      };
      return made;
    }();
    return &backend;
  }
};

} // namespace tenon

#define TENON_DEFINE_MODULE(name, Runtime, Model)                                                            \
  extern "C" TENON_EXPORT const tenon_backend *tenon_backend_entry(void) {                                   \
    return tenon::Module<Runtime, Model>::table(name);                                                       \
  }

#endif
