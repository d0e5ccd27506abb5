/* Our own modules in C++ include no vendor's header, so they can use short names. */
#ifndef TENON_CXX_H
#define TENON_CXX_H

#include "../module.h"

using namespace tenon;

/* A mangled name spells std::string like this. */
#define STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

#endif
