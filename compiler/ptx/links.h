// Finds what only a linker could supply. Each module is assembled alone.
#ifndef PTX_LINKS_H
#define PTX_LINKS_H

#include "compiler/ptx/ptx.h"

// Refuses a module that uses a function which neither it nor the driver defines.
bool ptx_check_functions(const PtxModule *module, Diag *diag);
// Refuses an .extern variable that another of the modules defines: ptxas would give each its own.
bool ptx_check_variables(const PtxModule *const *modules, size_t count, Diag *diag);

#endif
