/* Below 2 GiB, so that `lui` reaches everything. The stack lies under the code. */
ENTRY(radixlab_start)
SECTIONS {
  . = 0x20000000;
  radixlab_code = .;
  .text : { *(.text .text.*) }
  .rodata ALIGN(4096) : { *(.rodata .rodata.* .srodata .srodata.*) }
  .monitor ALIGN(4096) : { *(.monitor) }
  . = ALIGN(4096);
  radixlab_data = .;
  .init_array : {
    radixlab_constructors = .;
    *(SORT_BY_INIT_PRIORITY(.init_array.*)) *(.init_array)
    radixlab_constructors_end = .;
  }
  .data : { *(.data .data.* .sdata .sdata.*) }
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
  .end ALIGN(4096) : { radixlab_end = .; }
}
