/* MNN's types and functions, for builds with either of libstdc++'s string types. */
#ifndef TENON_MNN_API_H
#define TENON_MNN_API_H

#include "../cxx.h"

namespace mnn {

using Dims = std::vector<int>;

/* MNN's tensors have room for one more, which some operators need. */
constexpr int MOST_AXES = 8;

enum { FORWARD_CPU = 0 };
enum { ORDER_NHWC };
enum { INFO_FORWARD = 2, INFO_RESIZE_STATUS };

/* By default a resize patches the copies that it prepared for the last shapes. It can leave their old
   strides, and the results are then wrong. This hint leaves all on but that. */
enum { HINT_GEOMETRY = 4, GEOMETRY_WITHOUT_REUSE = 0xffff & ~8 };

struct ElementType {
  int32_t code;
  uint8_t bits;
  uint16_t lanes;
};

/* The code is a hundred times the kind (int, unsigned, float, handle, bfloat), plus the bits. */
inline const tenon_dtype_code DTYPE_CODES[] = {
    {8, TENON_INT8},      {16, TENON_INT16},    {32, TENON_INT32},   {64, TENON_INT64},
    {108, TENON_UINT8},   {116, TENON_UINT16},  {132, TENON_UINT32}, {216, TENON_FLOAT16},
    {232, TENON_FLOAT32}, {416, TENON_BFLOAT16}};

inline tenon_dtype dtype_of(ElementType type) {
  return tenon_dtype_of_code(DTYPE_CODES, TENON_COUNT_OF(DTYPE_CODES), type.code * 100 + type.bits);
}

inline ElementType element_type_of(tenon_dtype dtype) {
  for (const tenon_dtype_code &known : DTYPE_CODES)
    if (known.dtype == dtype) return {known.code / 100, static_cast<uint8_t>(known.code % 100), 1};
  return {};
}

/* How a tensor starts. */
struct Tensor {
  uint64_t device[2];
  void *data;
  uint64_t flags;
  ElementType type;
  int32_t rank;
  struct Axis {
    int32_t first, size, stride, flags;
  } *axes;

  /* A negative axis counts from the end. One that the tensor lacks has the size 1. */
  int size(int axis) const {
    if (axis < 0) axis += rank;
    return axis >= 0 && axis < rank ? axes[axis].size : 1;
  }

  /* The elements from `axis` on. A double cannot overflow, and is exact for any tensor that can exist. */
  double count(int axis = 0) const {
    double count = 1;
    for (; axis < rank; axis++) count *= size(axis);
    return count;
  }

  Dims dims() const {
    Dims dims;
    for (int axis = 0; axis < rank; axis++) dims.push_back(axes[axis].size);
    return dims;
  }

  bool has_shape(const tenon_value &value) const {
    if (static_cast<uint32_t>(rank) != value.rank) return false;
    for (int axis = 0; axis < rank; axis++)
      if (axes[axis].size != value.dims[axis]) return false;
    return true;
  }
};

using Tensors = std::vector<Tensor *>;

struct BackendConfig {
  int memory, power, precision;
  size_t flags;
};

/* Stands for a std::vector of either string type, which the vendor only reads. */
struct List {
  const void *begin, *end, *limit;
};

struct ScheduleConfig {
  List kept_tensors;
  int forward, threads_or_mode;
  List path_inputs, path_outputs;
  int path_mode, padding, backup;
  const BackendConfig *backend;
};

/* Texts in the string type that the vendor was built with. */
class Strings {
  /* The old type points at its text, which follows this. With no owners, a copy never shares the text. */
  struct OldHead {
    size_t length, capacity;
    int owners;
  };

  std::vector<std::string> texts;
  std::vector<const char *> old;

public:
  List list;

  Strings(std::vector<std::string> given, bool are_old) : texts(std::move(given)) {
    list = {texts.data(), texts.data() + texts.size(), texts.data() + texts.size()};
    if (!are_old) return;
    for (std::string &text : texts) {
      OldHead head = {text.size(), text.size(), -1};
      text.insert(0, reinterpret_cast<const char *>(&head), sizeof head);
      old.push_back(text.c_str() + sizeof head);
    }
    list = {old.data(), old.data() + old.size(), old.data() + old.size()};
  }
  Strings(const Strings &) = delete;
};

/* What computes the shapes of one type of operator. */
struct Sizer {
  struct Methods {
    void (*destruct)(const Sizer *), (*destroy)(const Sizer *);
    bool (*compute)(const Sizer *, const uint8_t *, const Tensors &, const Tensors &);
    float (*count_flops)(const Sizer *, const uint8_t *, const Tensors &, const Tensors &);
  } const *methods;
  /* The inputs whose values decide the shapes. */
  std::vector<int> deciding_inputs;
};

/* What libMNN.so exports. */
struct Api : Library {
  static constexpr const char *TITLE = "MNN";
#define INTERPRETER(rest) "_ZN3MNN11Interpreter" rest
#define CONST_INTERPRETER(rest) "_ZNK3MNN11Interpreter" rest
  const char *(*version)() = need("_ZN3MNN10getVersionEv");
  const bool has_old_strings =
      find(CONST_INTERPRETER("18getSessionInputAllEPKNS_7SessionE")).address != nullptr;
  const void *(*creator_for)(int) = find("_ZN3MNN25MNNGetExtraRuntimeCreatorE14MNNForwardType");

  void *(*create)(const void *, size_t) = need(INTERPRETER("16createFromBufferEPKvm"));
  void (*destroy)(void *) = need(INTERPRETER("7destroyEPS0_"));
  void (*set_mode)(void *, int) = need(INTERPRETER("14setSessionModeENS0_11SessionModeE"));
  void (*set_hint)(void *, int, int) = find(INTERPRETER("14setSessionHintENS0_8HintModeEi"));
  void (*set_weights)(void *, const char *, size_t) = find(INTERPRETER("15setExternalFileEPKcm"));
  void (*set_cache)(void *, const char *, size_t) = find(INTERPRETER("12setCacheFileEPKcm"));
  int (*save_cache)(void *, void *, int) = find(INTERPRETER("15updateCacheFileEPNS_7SessionEi"));
  void *(*create_session)(void *, const ScheduleConfig &) =
      need(INTERPRETER("13createSessionERKNS_14ScheduleConfigE"));
  bool (*release_session)(void *, void *) = find(INTERPRETER("14releaseSessionEPNS_7SessionE"));
  bool (*info)(void *, void *, int,
               int *) = need(INTERPRETER("14getSessionInfoEPKNS_7SessionENS0_15SessionInfoCodeEPv"));
  Tensor *(*input)(void *, void *, const char *) = need(INTERPRETER("15getSessionInputEPKNS_7SessionEPKc"));
  Tensor *(*output)(void *, void *, const char *) = need(INTERPRETER("16getSessionOutputEPKNS_7SessionEPKc"));
  void (*resize_tensor)(void *, Tensor *,
                        const Dims &) = need(INTERPRETER("12resizeTensorEPNS_6TensorERKSt6vectorIiSaIiEE"));
  void (*resize_session)(void *, void *) = need(INTERPRETER("13resizeSessionEPNS_7SessionE"));
  int (*run)(void *, void *) = need(CONST_INTERPRETER("10runSessionEPNS_7SessionE"));

  Tensor *(*wrap)(const Dims &, ElementType, void *, int) =
      need("_ZN3MNN6Tensor6createERKSt6vectorIiSaIiEE13halide_type_tPvNS0_13DimensionTypeE");
  void (*destroy_tensor)(Tensor *) = need("_ZN3MNN6Tensor7destroyEPS0_");
  bool (*copy_in)(Tensor *, const Tensor *) = need("_ZN3MNN6Tensor18copyFromHostTensorEPKS0_");
  bool (*copy_out)(const Tensor *, Tensor *) = need("_ZNK3MNN6Tensor16copyToHostTensorEPS0_");
  int (*order)(const Tensor *) = need("_ZNK3MNN6Tensor16getDimensionTypeEv");

  /* In a build that lacks these, only a session runs, and only the vendor checks shapes. */
  bool (*is_well_formed)(const void *, size_t) = find("_ZN3MNN13OpCommonUtils8checkNetEPKvm");
  bool (*reads_values)(const uint8_t *, int) = find("_ZN3MNN13OpCommonUtils13opNeedContentEPKNS_2OpEi");
  std::vector<int> (*deciding_inputs)(const uint8_t *,
                                      int) = find("_ZN3MNN12SizeComputer16needInputContentEPKNS_2OpEi");
  /* The flags say whether to copy the format, and the regions. */
  void (*copy_shape)(const Tensor *, Tensor *, bool,
                     bool) = find("_ZN3MNN11TensorUtils9copyShapeEPKNS_6TensorEPS1_bb");
  void *(*sizers)() = find("_ZN3MNN17SizeComputerSuite3getEv");
  const Sizer *(*sizer_for)(void *, int) = find("_ZN3MNN17SizeComputerSuite6searchENS_6OpTypeE");
  void (*set_sizer)(void *, const Sizer *,
                    int) = find("_ZN3MNN17SizeComputerSuite6insertEPNS_12SizeComputerENS_6OpTypeE");

  /* A build may keep parts in libraries of their own. NULL if there is no such file. */
  void *open_sibling(const char *file) const {
    const char *problem, *path = core->library_path(handle);
    std::string folder = path ? path : "";
    folder.erase(folder.rfind('/') + 1);
    return folder.empty() ? nullptr : core->open_library((folder + file).c_str(), &problem);
  }
};

} // namespace mnn

#endif
