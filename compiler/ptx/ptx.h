// Reads PTX text into its kernels: their parameters, and what they do with each pointer.
#ifndef PTX_PTX_H
#define PTX_PTX_H

#include "compiler/support/diag.h"

typedef enum { PTX_INTEGER, PTX_FLOAT, PTX_BITS, PTX_ARRAY } PtxParamKind;

typedef struct {
  const char *name;
  PtxParamKind kind; // .u and .s; .f; .b; any type with [N].
  uint32_t size_bytes;
  bool is_pointer; // Declared .ptr.
  // Whether global memory may be read or written at an address derived from it. Never wrongly
  // false, unless the entry is opaque. Of a tensor map: whether tiles are loaded or stored by it.
  bool reads, writes;
} PtxParam;

typedef struct {
  const char *name;
  Loc loc;
  LIST(PtxParam) params;
  uint32_t required_threads;  // From .reqntid, or 0.
  uint32_t required_block[3]; // Its factors.
  uint32_t max_threads;       // From .maxntid, or 0.
  uint32_t static_shared_bytes;
  // It touches memory that no parameter accounts for, or its result is not a function of its
  // parameters (a clock, a variable of the module): it keeps its place among the ops.
  bool opaque;
  // It works only in a cooperative launch, or in one that gives a cluster size: the register or
  // directive that says so, such as "%envreg1" or ".explicitcluster". NULL for a plain launch.
  const char *special_launch;
} PtxEntry;

typedef struct {
  Source source;
  int version;      // 90 for 9.0.
  int architecture; // 90 for sm_90 and sm_90a.
  char suffix;      // 'a' for sm_90a, 'f' for sm_100f, or 0.
  LIST(PtxEntry) entries;
  struct PtxBody *body; // Its statements, for porting.
} PtxModule;

// The module keeps a copy of `source` that its places point to, so it must not move afterwards.
bool ptx_parse(Arena *arena, const Source *source, PtxModule *module, Diag *diag);
// NULL where there is none.
const PtxEntry *ptx_entry(const PtxModule *module, const char *name);

#endif
