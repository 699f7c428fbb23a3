name: templates
