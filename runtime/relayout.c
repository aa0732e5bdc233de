// The driver copies long rows at any pitch. Other layouts are repacked on the host if one side is
// there, and otherwise copied by a kernel, which the driver compiles when it is first needed.
#include "runtime/relayout.h"

#include "runtime/layout.h"

#define BLOCK_THREADS 256
#define MAX_BLOCKS 65536

_Static_assert(sizeof(aotp_strided_copy) == 232, "the kernel declares this size");

// A thread copies one element at a time, word by word. Each axis takes a digit of its index.
static const char kernel_ptx[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry relayout(.param .align 8 .b8 plan[232]){\n"
    ".reg .pred p,by1,by2,by4,by8,by16;.reg .b32 a,b,c,left,word;\n"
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
    "@by16 ld.global.v2.u64 {x,y},[from];@by16 st.global.v2.u64 [to],{x,y};\n"
    "cvt.u64.u32 x,word;add.u64 from,from,x;add.u64 to,to,x;\n"
    "sub.u32 left,left,word;setp.ne.u32 p,left,0;@p bra each_word;\n"
    "add.u64 index,index,step;bra each_element;}\n";

// ---- By the kernel ----

static bool kernel_load(aotp_instance *instance, void **function) {
  aotp_model *model = instance->model;
  aotp_session *session = &instance->session;
  pthread_mutex_lock(&model->lock);
  if (!model->relayout_module &&
      !AOTP_CU(session, module_load_logged, &model->relayout_module, kernel_ptx, 0, NULL, NULL)) {
    model->relayout_module = NULL;
    aotp_message_add(session, " for the kernel that copies a tensor of other strides");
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
  uint64_t bits = copy->to | copy->from | (uint64_t)bytes | 16;
  for (size_t axis = 1; axis < copy->axis_count; axis++)
    bits |= (uint64_t)copy->axes[axis].to_bytes | (uint64_t)copy->axes[axis].from_bytes;
  const uint32_t word = (uint32_t)(bits & -bits);
  copy->count = copy->count * copy->element_bytes / word;
  copy->element_bytes = copy->word_bytes = word;
  copy->axes[0].size = bytes / word;
  copy->axes[0].to_bytes = copy->axes[0].from_bytes = word;
}

static bool kernel_copy(aotp_instance *instance, aotp_strided_copy copy, void *stream) {
  if (aotp_layout_row_bytes(&copy))
    words_widen(&copy);
  const uint64_t blocks = (copy.count + BLOCK_THREADS - 1) / BLOCK_THREADS;
  void *function, *args[] = {&copy};
  return kernel_load(instance, &function) &&
         AOTP_CU(&instance->session, launch, function,
                 blocks < MAX_BLOCKS ? (unsigned)blocks : MAX_BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0,
                 stream, args, NULL);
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
  if (aotp_rows_fit(to, from))
    return aotp_rows_copy(&instance->session, way, to, from, stream);
  return way == AOTP_WITHIN_GPU ? kernel_copy(instance, aotp_layout_plan_copy(to, from), stream)
                                : host_repack(instance, way, to, from, stream);
}
