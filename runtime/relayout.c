// To and from the host, the driver copies long rows at any pitch, and other layouts are repacked.
// Within the GPU a kernel is faster than the driver's copy, which serves where the driver has no
// compiler for that kernel.
#include "runtime/relayout.h"

#include "runtime/layout.h"

#define BLOCK_THREADS 256
#define MAX_BLOCKS 65536
#define WIDEST_WORD 16

_Static_assert(sizeof(aotp_strided_copy) == 232, "the kernel declares this size");

// A thread copies one element at a time, word by word. Each axis takes a digit of its index.
// A word of 16 bytes may come from any address: it is then cut out of five aligned ones of 4.
static const char kernel_ptx[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry relayout(.param .align 8 .b8 plan[232]){\n"
    ".reg .pred p,by1,by2,by4,by8,by16;.reg .b32 a,b,c,d,e,shift,left,word;\n"
    ".reg .b64 index,step,to,from,axis,axes,rest,outer,x,y;\n"
    "mov.u32 a,%ctaid.x;mov.u32 b,%ntid.x;mov.u32 c,%tid.x;cvt.u64.u32 index,c;\n"
    "mad.wide.u32 index,a,b,index;mov.u32 a,%nctaid.x;mul.wide.u32 step,a,b;\n"
    "ld.param.u32 word,[plan+28];setp.eq.u32 by1,word,1;setp.eq.u32 by2,word,2;\n"
    "setp.eq.u32 by4,word,4;setp.eq.u32 by8,word,8;setp.eq.u32 by16,word,16;\n"
    "each_element:ld.param.u64 x,[plan+16];setp.ge.u64 p,index,x;@p ret;\n"
    "ld.param.u64 to,[plan];ld.param.u64 from,[plan+8];ld.param.u32 left,[plan+24];\n"
    "ld.param.u64 axes,[plan+32];mov.u64 axis,plan;mov.u64 rest,index;\n"
    "each_axis:ld.param.u64 x,[axis+40];div.u64 outer,rest,x;mul.lo.u64 x,outer,x;\n"
    "sub.u64 x,rest,x;mov.u64 rest,outer;\n"
    "ld.param.u64 y,[axis+48];mad.lo.u64 to,x,y,to;\n"
    "ld.param.u64 y,[axis+56];mad.lo.u64 from,x,y,from;\n"
    "add.u64 axis,axis,24;sub.u64 axes,axes,1;setp.ne.u64 p,axes,0;@p bra each_axis;\n"
    "each_word:@by1 ld.global.u8 a,[from];@by1 st.global.u8 [to],a;\n"
    "@by2 ld.global.u16 a,[from];@by2 st.global.u16 [to],a;\n"
    "@by4 ld.global.u32 a,[from];@by4 st.global.u32 [to],a;\n"
    "@by8 ld.global.u64 x,[from];@by8 st.global.u64 [to],x;\n"
    "@!by16 bra next_word;and.b64 x,from,15;setp.eq.u64 p,x,0;\n"
    "@p ld.global.v4.u32 {a,b,c,d},[from];@p bra store;\n"
    "cvt.u32.u64 shift,from;and.b32 shift,shift,3;shl.b32 shift,shift,3;and.b64 x,from,-4;\n"
    "ld.global.u32 a,[x];ld.global.u32 b,[x+4];ld.global.u32 c,[x+8];ld.global.u32 d,[x+12];\n"
    "mov.u32 e,0;setp.ne.u32 p,shift,0;@p ld.global.u32 e,[x+16];\n"
    "shf.r.wrap.b32 a,a,b,shift;shf.r.wrap.b32 b,b,c,shift;\n"
    "shf.r.wrap.b32 c,c,d,shift;shf.r.wrap.b32 d,d,e,shift;\n"
    "store:st.global.v4.u32 [to],{a,b,c,d};\n"
    "next_word:cvt.u64.u32 x,word;add.u64 from,from,x;add.u64 to,to,x;\n"
    "sub.u32 left,left,word;setp.ne.u32 p,left,0;@p bra each_word;\n"
    "add.u64 index,index,step;bra each_element;}\n";

// ---- By the kernel ----

// `function` is NULL if the driver cannot compile it.
static bool kernel_load(aotp_instance *instance, void **function) {
  aotp_model *model = instance->model;
  aotp_session *session = &instance->session;
  pthread_mutex_lock(&model->lock);
  if (!model->relayout_module && !model->lacks_compiler) {
    const CuResult result =
        model->gpu.driver.module_load_logged(&model->relayout_module, kernel_ptx, 0, NULL, NULL);
    model->lacks_compiler = result == CU_JIT_COMPILER_NOT_FOUND || result == CU_JIT_DISABLED;
    if (result != CU_OK)
      model->relayout_module = NULL;
    if (!model->lacks_compiler)
      aotp_check(session, result, offsetof(aotp_driver, module_load_logged));
  }
  if (model->relayout_module && !model->relayout)
    AOTP_CU(session, module_function, &model->relayout, model->relayout_module, "relayout");
  *function = model->relayout;
  pthread_mutex_unlock(&model->lock);
  return session->status == AOTP_OK;
}

// Dense rows are copied in the widest words that all of them are aligned to.
static void words_widen(aotp_strided_copy *copy) {
  const int64_t bytes = aotp_layout_row_bytes(copy);
  uint64_t bits = copy->to | (uint64_t)bytes | WIDEST_WORD, from_bits = copy->from;
  for (size_t axis = 1; axis < copy->axis_count; axis++) {
    bits |= (uint64_t)copy->axes[axis].to_bytes;
    from_bits |= (uint64_t)copy->axes[axis].from_bytes;
  }
  bits |= bits % WIDEST_WORD ? from_bits : 0;
  const uint32_t word = (uint32_t)(bits & -bits);
  copy->count = copy->count * copy->element_bytes / word;
  copy->element_bytes = copy->word_bytes = word;
  copy->axes[0].size = bytes / word;
  copy->axes[0].to_bytes = copy->axes[0].from_bytes = word;
}

static bool kernel_launch(aotp_session *session, void *function, aotp_strided_copy copy,
                          void *stream) {
  if (aotp_layout_row_bytes(&copy))
    words_widen(&copy);
  const uint64_t blocks = (copy.count + BLOCK_THREADS - 1) / BLOCK_THREADS;
  void *args[] = {&copy};
  return AOTP_CU(session, launch, function, blocks < MAX_BLOCKS ? (unsigned)blocks : MAX_BLOCKS, 1,
                 1, BLOCK_THREADS, 1, 1, 0, stream, args, NULL);
}

static bool gpu_copy(aotp_instance *instance, const aotp_tensor *to, const aotp_tensor *from,
                     void *stream) {
  aotp_session *session = &instance->session;
  const aotp_strided_copy copy = aotp_layout_plan_copy(to, from);
  const bool is_one_run = copy.count == 0 || (copy.axis_count == 1 && aotp_layout_row_bytes(&copy));
  void *function = NULL;
  if (!is_one_run && !kernel_load(instance, &function))
    return false;
  if (function)
    return kernel_launch(session, function, copy, stream);
  if (aotp_rows_fit(to, from))
    return aotp_rows_copy(session, AOTP_WITHIN_GPU, to, from, stream);
  return aotp_refuse(session, AOTP_ERROR_ARCHITECTURE,
                     "a tensor of these strides is copied by a kernel, and the driver's PTX "
                     "compiler (libnvidia-ptxjitcompiler) is missing or disabled");
}

// ---- By the host ----

static bool host_repack(aotp_instance *instance, aotp_way way, const aotp_tensor *to,
                        const aotp_tensor *from, void *stream) {
  aotp_session *session = &instance->session;
  aotp_common *common = instance->common;
  aotp_tensor repacked = way == AOTP_FROM_HOST ? *to : *from;
  const size_t bytes = aotp_layout_bytes(&repacked);
  if (!aotp_host_grow(session, &common->repacked, &common->repacked_capacity, bytes, 1))
    return false;
  repacked.data = common->repacked;
  if (way == AOTP_FROM_HOST) {
    aotp_layout_copy(&repacked, from); // Memory that is not pinned has been read on return.
    return aotp_bytes_copy(session, way, to->data, repacked.data, bytes, stream);
  }
  if (!aotp_bytes_copy(session, way, repacked.data, from->data, bytes, stream) ||
      !AOTP_CU(session, stream_wait, stream))
    return false;
  aotp_layout_copy(to, &repacked);
  return true;
}

bool aotp_relayout(aotp_instance *instance, aotp_way way, const aotp_tensor *to,
                   const aotp_tensor *from, void *stream) {
  if (way == AOTP_WITHIN_GPU)
    return gpu_copy(instance, to, from, stream);
  return aotp_rows_fit(to, from) ? aotp_rows_copy(&instance->session, way, to, from, stream)
                                 : host_repack(instance, way, to, from, stream);
}
