"""The languages: BPMN, DMN, FEEL and forms. Pure: no Django, no I/O and no clock."""
