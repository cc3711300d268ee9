machine:
  install:
    disk: "{{baremetal.metadata.disk}}"
