# Writes the files of FOLDER, and the SHARED ones under ROOT, into OUTPUT, as the C data that
# embedded_kernels.h declares.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
string(REPLACE "," ";" shared ${SHARED})
list(APPEND names ${shared})
list(LENGTH names count)
foreach(name IN LISTS names)
  if(name MATCHES /)
    file(READ ${ROOT}/${name} hex HEX)
  else()
    file(READ ${FOLDER}/${name} hex HEX)
  endif()
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
  string(APPEND all_names "    \"${name}\",\n")
  string(APPEND all_texts "    \"${text}\",\n")
endforeach()
string(SHA256 digest "${all_names}${all_texts}")
file(WRITE ${OUTPUT} "#include \"cuda/embedded_kernels.h\"
const int gxi_kernel_file_count = ${count};
const char *const gxi_kernel_file_names[] = {\n${all_names}};
const char *const gxi_kernel_file_texts[] = {\n${all_texts}};
const char gxi_kernel_files_digest[] = \"${digest}\";
")
