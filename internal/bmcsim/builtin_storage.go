package bmcsim

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
)

// StoragePath is the built-in tree's one storage controller.
const StoragePath = SystemPath + "/Storage/1"

// DrivePath returns the path of Machine.Drives[i].
func DrivePath(i int) string { return fmt.Sprintf("%s/Drives/Disk%d", StoragePath, i+1) }

func driveSerialNumber(i int) string { return fmt.Sprintf("DSK%04d", i+1) }

func (t tree) addStorage(m Machine) object {
	drives := []any{}
	for i, drive := range m.Drives {
		drives = append(drives, link(t.add(DrivePath(i), "Drive.v1_15_0", object{
			"CapacityBytes": int64(drive.SizeGiB) << 30, "MediaType": cmp.Or(drive.Media, "SSD"),
			"Model": cmp.Or(drive.Model, "Simulated Disk"), "SerialNumber": driveSerialNumber(i), "Status": healthy(),
		})))
		if drive.SecureErase {
			t[DrivePath(i)]["Actions"] = object{eraseAction: object{
				"target": DrivePath(i) + "/Actions/" + eraseAction[1:], "SanitizationType" + allowable: array("BlockErase", "CryptographicErase"),
			}}
		}
	}
	t.add(StoragePath, "Storage.v1_14_0", object{"Drives": drives, "Drives@odata.count": len(drives), "Status": healthy()})
	if len(m.Volumes) > 0 {
		t[StoragePath]["Volumes"] = t.addVolumes(m)
	}
	return t.addCollection(path.Dir(StoragePath), "Storage", StoragePath)
}

func (t tree) addVolumes(m Machine) object {
	var members []string
	for i, v := range m.Volumes {
		var drives []any
		var sizes []int64
		for _, index := range v.Drives {
			drives, sizes = append(drives, link(DrivePath(index))), append(sizes, int64(m.Drives[index].SizeGiB)<<30)
		}
		raid, size := "RAID1", slices.Min(sizes)
		if v.Striped || len(drives) == 1 {
			raid, size = "RAID0", size*int64(len(drives))
		}
		members = append(members, t.add(fmt.Sprintf("%s/Volumes/%d", StoragePath, i+1), "Volume.v1_9_0", object{
			"Name": fmt.Sprintf("Volume %d", i+1), "RAIDType": raid, "CapacityBytes": size, "Status": healthy(), "Links": object{"Drives": drives},
			"Identifiers": []any{object{"DurableNameFormat": "NAA", "DurableName": fmt.Sprintf("6A5B3C91D7%022X", i+1)}},
		}))
	}
	return t.addCollection(StoragePath+"/Volumes", "Volume", members...)
}

func (m Machine) checkStorage() error {
	if m.VM != nil && slices.ContainsFunc(m.Drives, func(d Drive) bool { return d.SecureErase }) {
		return errors.New("the BMC cannot erase the drives of a virtual machine")
	}
	for i, v := range m.Volumes {
		if len(v.Drives) == 0 || slices.Min(v.Drives) < 0 || slices.Max(v.Drives) >= len(m.Drives) {
			return fmt.Errorf("volume %d must name some of the machine's %d drives, from 0", i+1, len(m.Drives))
		}
	}
	return nil
}
