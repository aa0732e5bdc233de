#include "compiler/backend/project/python.h"

#include "compiler/backend/project/runtime_files.h"
#include "compiler/backend/project/template.h"
#include "compiler/support/text.h"

#include <string.h>

// Keywords and standard modules of Python 3.10 to 3.14, which `import` would never get past, and
// the packages used beside a model, which installing it would overwrite.
static const char taken_names[] =
    " False None True abc aifc and annotationlib antigravity argparse array as assert ast async "
    "asynchat asyncio asyncore atexit audioop await base64 bdb binascii binhex bisect break "
    "builtins bz2 cProfile calendar cgi cgitb chunk class cmath cmd code codecs codeop "
    "collections colorsys compileall compression concurrent configparser contextlib contextvars "
    "continue copy copyreg crypt csv ctypes cupy curses dataclasses datetime dbm decimal def del "
    "difflib dis distutils doctest elif else email encodings ensurepip enum errno except "
    "faulthandler fcntl filecmp fileinput finally fnmatch for fractions from ftplib functools gc "
    "genericpath getopt getpass gettext glob global graphlib grp gzip hashlib heapq hmac html "
    "http idlelib if imaplib imghdr imp import importlib in inspect io ipaddress is itertools jax "
    "json keyword lambda lib2to3 linecache locale logging lzma mailbox mailcap marshal math "
    "mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nonlocal not nt "
    "ntpath nturl2path numbers numpy opcode operator optparse or os ossaudiodev pass pathlib pdb "
    "pickle pickletools pip pipes pkgutil platform plistlib poplib posix posixpath pprint profile "
    "pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri raise random re "
    "readline reprlib resource return rlcompleter runpy sched secrets select selectors setuptools "
    "shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3 "
    "sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess "
    "sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios test "
    "textwrap this threading time timeit tkinter token tokenize tomllib torch trace traceback "
    "tracemalloc try tty turtle turtledemo types typing unicodedata unittest urllib uu uuid venv "
    "warnings wave weakref webbrowser while winreg winsound with wsgiref xdrlib xml xmlrpc yield "
    "zipapp zipfile zipimport zlib zoneinfo ";

typedef struct {
  Arena *arena;
  Diag *diag;
  PythonFiles result;
  Text models, weights_files, headers, rows;
} Writer;

static const char *module_name(Arena *arena, const char *name) {
  bool taken = strstr(taken_names, arena_format(arena, " %s ", name)) != NULL;
  return taken ? arena_format(arena, "model_%s", name) : name;
}

static void add_filled(Writer *w, const char *path, const char *template_name, const Hole *holes) {
  const char *template_path = arena_format(w->arena, "python/%s.in", template_name);
  const char *text = template_fill(w->arena, template_path, holes, w->diag);
  PUSH(w->arena, &w->result.files, (ProjectFile){.path = path, .bytes = {text, strlen(text)}});
}

static void add_fixed_files(Writer *w) {
  for (size_t i = 0; i < embedded_file_count; i++) {
    const EmbeddedFile *file = &embedded_files[i];
    const char *path = strchr(file->path, '/') + 1; // In templates/ or in runtime/.
    if (starts_with(path, "python/") && !ends_with(file->path, ".in") &&
        !strstr(file->path, "__pycache__"))
      PUSH(w->arena, &w->result.files,
           (ProjectFile){.path = path, .bytes = {file->start, (size_t)(file->end - file->start)}});
  }
}

static void list_add(Text *cmake_list, const char *item) {
  text_format(cmake_list, "%s%s", cmake_list->size ? ";" : "", item);
}

static void add_model(Writer *w, const Library *library) {
  const Model *model = library->model;
  const char *name = model->name;
  list_add(&w->models, name);
  if (library->has_weights_file)
    list_add(&w->weights_files, name);
  text_format(&w->headers,
              "#define %s_model aotp_model\n#define %s_instance aotp_instance\n"
              "#include \"include/%s.h\"\n",
              name, name, name);
  const Strings own = library_own_functions(w->arena, model);
  for (size_t i = 0; i < own.count; i++)
    text_format(&w->headers, "#define %s NULL // The package has its own.\n", own.items[i]);
  text_format(&w->rows, "    AOTP_LIBRARY(%s, %s),\n",
              c_string(w->arena, model->source_name ? model->source_name : name), name);
}

static void add_project(Writer *w, const char *name, const char *arguments) {
  const char *module = module_name(w->arena, name);
  // A distribution's name ends in a letter or a digit.
  const char *distribution =
      arena_format(w->arena, "%s%s", module, ends_with(module, "_") ? "model" : "");
  const Hole *holes = HOLES({"NAME", name}, {"MODULE", module}, {"DISTRIBUTION", distribution},
                            {"ARGUMENTS", arguments}, {"MODELS", text_string(&w->models)},
                            {"WEIGHTS_FILES", text_string(&w->weights_files)},
                            {"HEADERS", text_string(&w->headers)}, {"ROWS", text_string(&w->rows)});
  add_filled(w, "pyproject.toml", "pyproject.toml", holes);
  add_filled(w, "python/CMakeLists.txt", "CMakeLists.txt", holes);
  add_filled(w, "python/libraries.c", "libraries.c", holes);
  add_fixed_files(w);
  w->result.readme = template_fill(w->arena, "python/readme.md.in", holes, w->diag);
}

PythonFiles python_files(Arena *arena, const Libraries *libraries, const ProjectOptions *options,
                         Diag *diag) {
  const Text empty = {.arena = arena};
  Writer w = {arena, diag, {.readme = ""}, empty, empty, empty, empty};
  size_t count = 0;
  for (size_t i = 0; i < libraries->count; i++) {
    if (libraries->items[i].model->run_function) {
      add_model(&w, &libraries->items[i]);
      count++;
    }
  }
  if (count)
    add_project(&w, options->name,
                count == 1 ? "device=0"
                           : arena_format(arena, "device=0, name=%s.models[0]",
                                          module_name(arena, options->name)));
  return w.result;
}
