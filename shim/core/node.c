/* ffi-rs ends the process if a Worker is stopped while it handles a buffer or a pointer. So it is given only
   numbers, and Node also loads the shim as an addon, whose two functions convert between buffers and
   addresses. In a Worker that is being stopped, Node-API's calls fail, and these return undefined. */
#include "../tenon.h"
#include "system.h"

/* Node-API's environments, values and calls are opaque pointers, and its status is 0 for success. */
typedef void *(*node_function)(void *env, void *call);

/* Only Node has these symbols, so the shim cannot link to them. */
static struct {
  int (*get_cb_info)(void *env, void *call, size_t *count, void **arguments, void **receiver, void **data);
  int (*get_typedarray_info)(void *env, void *array, int *type, size_t *length, void **data, void **buffer,
                             size_t *offset);
  int (*get_value_int64)(void *env, void *value, int64_t *number);
  int (*create_double)(void *env, double number, void **value);
  int (*create_external_arraybuffer)(void *env, void *data, size_t size, void *finalizer, void *hint,
                                     void **value);
  int (*create_function)(void *env, const char *name, size_t length, node_function function, void *data,
                         void **value);
  int (*set_named_property)(void *env, void *object, const char *name, void *value);
  int (*throw_error)(void *env, const char *code, const char *message);
} node;

#define FIND(name) (*(void **)&node.name = sys_process_symbol("napi_" #name))

static bool find_node(void) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static bool is_found;
  sys_lock(&lock);
  bool has_all = is_found || (FIND(get_cb_info) && FIND(get_typedarray_info) && FIND(get_value_int64) &&
                              FIND(create_double) && FIND(create_external_arraybuffer) &&
                              FIND(create_function) && FIND(set_named_property) && FIND(throw_error));
  is_found = has_all;
  sys_unlock(&lock);
  return has_all;
}

static void *fail(void *env, const char *message) {
  node.throw_error(env, NULL, message);
  return NULL;
}

static void *address_of(void *env, void *call) {
  void *array, *data, *address;
  if (node.get_cb_info(env, call, &(size_t){1}, &array, NULL, NULL) ||
      node.get_typedarray_info(env, array, NULL, NULL, &data, NULL, NULL) ||
      node.create_double(env, (double)(uintptr_t)data, &address))
    return fail(env, "Node gave no address for this value, which must be a typed array");
  return address;
}

static void *wrap(void *env, void *call) {
  void *arguments[2], *buffer;
  int64_t address, size;
  if (node.get_cb_info(env, call, &(size_t){2}, arguments, NULL, NULL) ||
      node.get_value_int64(env, arguments[0], &address) || node.get_value_int64(env, arguments[1], &size) ||
      node.create_external_arraybuffer(env, (void *)(uintptr_t)address, (size_t)size, NULL, NULL, &buffer))
    return fail(env, "Node made no buffer over native memory");
  return buffer;
}

static bool add_function(void *env, void *exports, const char *name, node_function function) {
  void *value;
  return !node.create_function(env, NULL, 0, function, NULL, &value) &&
         !node.set_named_property(env, exports, name, value);
}

void *napi_register_module_v1(void *env, void *exports) {
  bool is_ready = find_node() && add_function(env, exports, "addressOf", address_of) &&
                  add_function(env, exports, "wrap", wrap);
  return is_ready ? exports : NULL;
}
