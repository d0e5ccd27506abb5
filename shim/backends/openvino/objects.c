/* What OpenVINO's C interface lacks: every name of a tensor, the text of its strings, resetting state and
   freeing memory. Each handle of that interface starts with a pointer to its C++ object, whose methods are
   found by their mangled names. The layouts here are those that the C++ libraries promise to keep. */
#include "openvino.h"

static void *object_of(void *handle) { return *(void **)handle; }

#ifdef _WIN32
#define STRING "V?$basic_string@DU?$char_traits@D@std@@V?$allocator@D@2@@std@@"
#define GET_NAMES                                                                                            \
  "?get_names@?$Output@$$CBVNode@ov@@@ov@@QEBAAEBV?$unordered_set@" STRING "U?$hash@" STRING                 \
  "@2@U?$equal_to@" STRING "@2@V?$allocator@" STRING "@2@@std@@XZ"

/* Windows looks for a symbol in one library alone. The C interface has already loaded the one beside it. */
void ov_bind_objects(ov_runtime *api, tenon_binder *binder) {
  const char *problem, *own = api->core->library_path(binder->library);
  const char *name = own ? strrchr(own, '\\') : NULL;
  tenon_buffer path = {0};
  if (name) api->core->append(&path, own, (size_t)(name + 1 - own));
  api->core->append(&path, "openvino.dll", sizeof "openvino.dll");
  void *library = path.failed ? NULL : api->core->open_library((char *)path.data, &problem);
  free(path.data);
  void *find_in = library ? library : binder->library;
  api->get_names = (const void *(*)(const void *))api->core->symbol(find_in, GET_NAMES);
  api->reset_state = (void (*)(void *))api->core->symbol(find_in, "?reset_state@InferRequest@ov@@QEAAXXZ");
  api->release_memory =
      (void (*)(void *))api->core->symbol(find_in, "?release_memory@CompiledModel@ov@@QEAAXXZ");
  if (!binder->missing[0] && !(api->get_names && api->reset_state))
    strcpy(binder->missing, "ov::Output::get_names or ov::InferRequest::reset_state in openvino.dll");
}
#else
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
#endif

#ifdef _WIN32
/* In Microsoft's library, a name comes after its two links. */
enum { WORDS_BEFORE_A_NAME = 2 };

/* A string is four words: a short text or a pointer to a long one, its size, and its capacity. */
ov_text ov_string_at(const ov_runtime *api, const void *strings, size_t index) {
  (void)api;
  size_t *words = (size_t *)strings + 4 * index;
  return (ov_text){words[3] < 16 ? (char *)words : (char *)words[0], words[2]};
}
#elif defined __APPLE__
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

/* A link starts with the next one. */
ov_name ov_next_name(const ov_runtime *api, ov_name name) {
  name.link = *(const void *const *)name.link;
  name.text = name.link == name.end
                  ? NULL
                  : ov_string_at(api, (const size_t *)name.link + WORDS_BEFORE_A_NAME, 0).data;
  return name;
}

ov_name ov_first_name(const ov_runtime *api, void *port_handle) {
  const void *const *set = api->get_names(object_of(port_handle));
#ifdef _WIN32
  /* The second word of a std::unordered_set is the head of a ring of its items. */
  return ov_next_name(api, (ov_name){.link = set[1], .end = set[1]});
#else
  /* The third word of a std::unordered_set leads to a list of its items. */
  return ov_next_name(api, (ov_name){.link = &set[2]});
#endif
}

void ov_reset_variables(const ov_runtime *api, void *request) { api->reset_state(object_of(request)); }

void ov_release_memory(const ov_runtime *api, void *compiled) {
  if (api->release_memory) api->release_memory(object_of(compiled));
}
