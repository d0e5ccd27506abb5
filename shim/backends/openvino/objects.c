/* What OpenVINO's C interface lacks: every name of a tensor, the text of its strings, resetting state and
   freeing memory. Each handle of that interface starts with a pointer to its C++ object, whose methods are
   found by their mangled names. The layouts here are those that the C++ libraries promise to keep. */
#include "openvino.h"

static void *object_of(void *handle) { return *(void **)handle; }

void ov_bind_objects(ov_runtime *api, tenon_binder *binder) {
  binder->prefix = "_ZNK2ov6OutputIKNS_4NodeEE9get_names";
  /* Only libstdc++'s present strings leave this tag in a name. */
  void *tagged = api->core->symbol(binder->library, "_ZNK2ov6OutputIKNS_4NodeEE9get_namesB5cxx11Ev");
  api->has_old_strings = !tagged;
  api->get_names = (const void *(*)(const void *))(tagged ? tagged : tenon_bind_symbol(binder, "Ev"));
  binder->prefix = "_ZN2ov12InferRequest";
  api->reset_state = (void (*)(void *))tenon_bind_symbol(binder, "11reset_stateEv");
  api->release_memory =
      (void (*)(void *))api->core->symbol(binder->library, "_ZN2ov13CompiledModel14release_memoryEv");
}

#ifdef __APPLE__
/* In libc++, a name comes after its link and its hash. */
enum { WORDS_BEFORE_A_NAME = 2 };

/* A string is three words, and a short one is kept in them. One bit tells which, at either end. */
ov_text ov_string_at(const ov_runtime *api, const void *strings, size_t index) {
  (void)api;
  size_t *words = (size_t *)strings + 3 * index;
  unsigned char *bytes = (unsigned char *)words;
#ifdef __aarch64__
  return bytes[23] & 128 ? (ov_text){(char *)words[0], words[1]} : (ov_text){(char *)bytes, bytes[23]};
#else
  return bytes[0] & 1 ? (ov_text){(char *)words[2], words[1]} : (ov_text){(char *)bytes + 1, bytes[0] / 2};
#endif
}
#else
enum { WORDS_BEFORE_A_NAME = 1 };

/* A string is four words, which start with its text and its size. An old one is only the first, and keeps
   its size three words before its text. */
ov_text ov_string_at(const ov_runtime *api, const void *strings, size_t index) {
  if (!api->has_old_strings) return *(const ov_text *)((const size_t *)strings + 4 * index);
  char *text = ((char *const *)strings)[index];
  return (ov_text){text, ((const size_t *)text)[-3]};
}
#endif

/* The third word of a std::unordered_set leads to a list of its items. */
const ov_name_link *ov_first_name(const ov_runtime *api, void *port_handle) {
  return ((const ov_name_link *const *)api->get_names(object_of(port_handle)))[2];
}

const char *ov_name_at(const ov_runtime *api, const ov_name_link *link) {
  return ov_string_at(api, (const size_t *)link + WORDS_BEFORE_A_NAME, 0).data;
}

void ov_reset_variables(const ov_runtime *api, void *request) { api->reset_state(object_of(request)); }

void ov_release_memory(const ov_runtime *api, void *compiled) {
  if (api->release_memory) api->release_memory(object_of(compiled));
}
